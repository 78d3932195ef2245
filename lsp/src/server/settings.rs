//! The user's settings, as listed in `docs/editors.md`.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tower_lsp_server::ls_types::{ClientCapabilities, MarkupKind};

use analysis::check::Backend;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Settings {
    pub learn: Learn,
    pub check: Check,
    pub hints: Hints,
    pub jobs: usize,
    pub memory_limit: usize,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Learn {
    pub when: When,
    pub timeout: Seconds,
    pub prove: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum When {
    Open,
    Save,
    Request,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct Check {
    pub timeout: Seconds,
    pub backend: Backend,
    pub neural: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Hints {
    pub max_length: usize,
    pub clause_heads: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Seconds(pub Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        crate::cli::validate_timeout(seconds).map(Seconds)
    }
}

impl Default for Settings {
    fn default() -> Self {
        let (learn, check, hints) = Default::default();
        Settings { learn, check, hints, jobs: 0, memory_limit: 4096 }
    }
}

impl Default for Learn {
    fn default() -> Self {
        Learn { when: When::Open, timeout: Seconds(Duration::from_secs(300)), prove: true }
    }
}

impl Default for Check {
    fn default() -> Self {
        Check { timeout: Seconds(Duration::from_secs(30)), backend: Backend::Auto, neural: true }
    }
}

impl Default for Hints {
    fn default() -> Self {
        Hints { max_length: 60, clause_heads: true }
    }
}

impl Settings {
    pub(super) fn get_thread_count(&self) -> usize {
        if self.jobs > 0 { self.jobs } else { (analysis::job::get_core_count() - 1).max(1) }
    }
}

/// The merged settings that the client has sent. A message may contain a subset of the settings, or
/// only those of another tool; omitted settings are unchanged.
#[derive(Default)]
pub(super) struct RawClientSettings(Map<String, Value>);

impl RawClientSettings {
    /// Merges `message`, which may be wrapped in a `speclens` object. If the settings change,
    /// returns them with an error message for each invalid value.
    pub(super) fn update(&mut self, message: &Value) -> Option<(Settings, Vec<String>)> {
        let before = self.parse();
        merge(&mut self.0, message.get("speclens").unwrap_or(message).as_object()?);
        Some(self.parse()).filter(|after| *after != before)
    }

    fn parse(&self) -> (Settings, Vec<String>) {
        let (mut valid_fields, mut error_messages) = (Map::new(), Vec::new());
        for (section, value) in &self.0 {
            let single_settings: Vec<(String, Value)> = match value.as_object() {
                Some(fields) => fields
                    .iter()
                    .map(|(name, field)| {
                        (format!("{section}.{name}"), json!({ section: { name: field } }))
                    })
                    .collect(),
                None => vec![(section.clone(), json!({ section: value }))],
            };
            for (name, mut single_setting) in single_settings {
                if let Err(error) = Settings::deserialize(&single_setting) {
                    error_messages.push(format!("`{name}`: {error}."));
                    // The invalid value may have been meant to disable code execution.
                    let controls_execution = ["learn", "learn.when"].contains(&name.as_str());
                    single_setting = if controls_execution {
                        json!({ "learn": { "when": "request" } })
                    } else {
                        json!({})
                    };
                }
                single_setting
                    .as_object()
                    .into_iter()
                    .for_each(|fields| merge(&mut valid_fields, fields));
            }
        }
        (
            Settings::deserialize(Value::Object(valid_fields)).expect("each setting was validated"),
            error_messages,
        )
    }
}

fn merge(target: &mut Map<String, Value>, new: &Map<String, Value>) {
    for (name, field) in new.iter().filter(|(_, field)| !field.is_null()) {
        let existing = target.entry(name).or_insert_with(|| json!({}));
        match (existing.as_object_mut(), field.as_object()) {
            (Some(existing), Some(fields)) => merge(existing, fields),
            _ => existing.clone_from(field),
        }
    }
}

/// The client's capabilities and initialization options.
#[derive(Default)]
pub(super) struct ClientFeatures {
    /// Defaults to `true`: in a client without workspace trust, enabling the server implies trust.
    pub trusted: bool,
    pub supports_progress: bool,
    pub supports_show_document: bool,
    /// False only if the client lists its hover formats, and Markdown is not among them.
    pub supports_markdown: bool,
    pub supports_versioned_edits: bool,
    pub supports_configuration_requests: bool,
    pub supports_lens_refresh: bool,
    pub supports_hint_refresh: bool,
    pub supports_token_refresh: bool,
    /// The commands that the client implements.
    commands: Vec<String>,
}

impl ClientFeatures {
    pub(super) fn from_capabilities(
        capabilities: ClientCapabilities,
        options: &Value,
    ) -> ClientFeatures {
        let window = capabilities.window.unwrap_or_default();
        let workspace = capabilities.workspace.unwrap_or_default();
        let hover_formats = capabilities.text_document.and_then(|it| it.hover?.content_format);
        ClientFeatures {
            supports_markdown: hover_formats.is_none_or(|it| it.contains(&MarkupKind::Markdown)),
            supports_versioned_edits: workspace.workspace_edit.and_then(|it| it.document_changes)
                == Some(true),
            supports_configuration_requests: workspace.configuration == Some(true),
            trusted: options.get("trusted").is_none_or(|trusted| trusted == true),
            supports_progress: window.work_done_progress == Some(true),
            supports_show_document: window.show_document.is_some_and(|it| it.support),
            supports_lens_refresh: workspace.code_lens.and_then(|it| it.refresh_support)
                == Some(true),
            supports_hint_refresh: workspace.inlay_hint.and_then(|it| it.refresh_support)
                == Some(true),
            supports_token_refresh: workspace.semantic_tokens.and_then(|it| it.refresh_support)
                == Some(true),
            commands: Vec::deserialize(&options["clientCommands"]).unwrap_or_default(),
        }
    }

    pub(super) fn supports_command(&self, command: &str) -> bool {
        self.commands.iter().any(|known| known == command)
    }
}
