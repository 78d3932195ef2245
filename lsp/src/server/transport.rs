//! Repairs incoming messages before `tower-lsp-server` decodes them.
//!
//! That library closes the connection on a message that it cannot decode, and rejects a URI that is
//! not strictly RFC 3986. Real clients send both: an unpaired surrogate in a half-typed emoji, or a
//! raw `[` in a path. A repaired URI is restored in outgoing messages, so the client only sees its
//! own spelling.

use std::collections::HashMap;
use std::io;
use std::str::FromStr;
use std::sync::Mutex;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tower_lsp_server::ls_types::Uri;

#[derive(Default)]
pub(super) struct MessageFilter {
    /// The client's spelling of each repaired URI. Keys and values are JSON string literals.
    original_uris: Mutex<HashMap<String, String>>,
}

impl MessageFilter {
    /// Returns the repaired `body`, or `None` if it is not a JSON-RPC message.
    pub(super) fn repair_incoming(&self, body: Vec<u8>) -> Option<String> {
        let body = replace_unpaired_surrogates(String::from_utf8_lossy_owned(body));
        let message = serde_json::from_str::<Value>(&body).ok().filter(|it| it["jsonrpc"] == "2.0");
        let Some(mut message) = message else {
            tracing::warn!("ignored a message that is not JSON-RPC 2.0");
            return None;
        };
        Some(if self.repair_uris(&mut message, false) { message.to_string() } else { body })
    }

    pub(super) fn restore_outgoing(&self, body: Vec<u8>) -> Option<String> {
        let original_uris = self.original_uris.lock().expect("not poisoned");
        let body = String::from_utf8_lossy_owned(body);
        Some(
            original_uris
                .iter()
                .fold(body, |body, (repaired, original)| body.replace(repaired, original)),
        )
    }

    /// Percent-encodes the invalid URIs in `value`, and returns whether there were any.
    fn repair_uris(&self, value: &mut Value, is_uri: bool) -> bool {
        match value {
            Value::Object(fields) => fields.iter_mut().fold(false, |is_changed, (name, field)| {
                is_changed
                    | self.repair_uris(
                        field,
                        matches!(name.as_str(), "uri" | "rootUri" | "arguments"),
                    )
            }),
            // The first argument of each command is a URI.
            Value::Array(items) => {
                items.iter_mut().enumerate().fold(false, |is_changed, (index, item)| {
                    is_changed | self.repair_uris(item, is_uri && index == 0)
                })
            }
            Value::String(uri) if is_uri && Uri::from_str(uri).is_err() => {
                let repaired = Value::from(encode_uri(uri));
                let mut original_uris = self.original_uris.lock().expect("not poisoned");
                original_uris.insert(repaired.to_string(), value.to_string());
                *value = repaired;
                true
            }
            _ => false,
        }
    }
}

/// Percent-encodes the bytes that cannot occur in a URI's path. Existing escapes are kept.
fn encode_uri(uri: &str) -> String {
    let encode_byte = |(index, byte): (usize, u8)| {
        let is_escape = byte == b'%'
            && uri
                .as_bytes()
                .get(index + 1..index + 3)
                .is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit));
        match is_escape || byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=:@/?".contains(&byte) {
            true => char::from(byte).to_string(),
            false => format!("%{byte:02X}"),
        }
    };
    uri.bytes().enumerate().map(encode_byte).collect()
}

/// Replaces each `\uXXXX` escape of an unpaired surrogate in `json` with U+FFFD, which has the same
/// length in UTF-16, so that positions stay valid.
fn replace_unpaired_surrogates(mut json: String) -> String {
    let get_code_unit = |json: &str, offset: usize| {
        u16::from_str_radix(json.get(offset..offset + 6)?.strip_prefix("\\u")?, 16).ok()
    };
    let mut offset = 0;
    while let Some(distance) = json[json.ceil_char_boundary(offset)..].find('\\') {
        offset = json.ceil_char_boundary(offset) + distance;
        offset += match (get_code_unit(&json, offset), get_code_unit(&json, offset + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                json.replace_range(offset..offset + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    json
}

/// Copies LSP messages from `input` to `output` until `input` ends. `transform` maps each body, or
/// drops its message.
pub(super) async fn relay_messages(
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
    transform: impl Fn(Vec<u8>) -> Option<String>,
) -> io::Result<()> {
    let (mut input, mut header, mut body_length) =
        (BufReader::with_capacity(1 << 16, input), String::new(), 0);
    while input.read_line(&mut header).await? > 0 {
        match header.trim().split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                body_length = value.trim().parse().map_err(io::Error::other)?
            }
            None if body_length > 0 => {
                let mut body = Vec::new();
                (&mut input).take(std::mem::take(&mut body_length)).read_to_end(&mut body).await?;
                if let Some(body) = transform(body) {
                    output
                        .write_all(
                            format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
                        )
                        .await?;
                    output.flush().await?;
                }
            }
            _ => {}
        }
        header.clear();
    }
    Ok(())
}
