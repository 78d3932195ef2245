//! `workspace/symbol` for SMT-LIB. There is no index: each query reads the scripts on a background
//! thread, and parses those whose text contains the query.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use smtlib::navigation::{Item, SymbolKind};
use tower_lsp_server::ls_types::{Location, SymbolInformation, Uri};
use walkdir::{DirEntry, WalkDir};

use super::navigation::get_lsp_kinds;
use crate::server::text::Text;

const MAX_RESULT_COUNT: usize = 500;
/// Larger scripts are generated, and are searched only while they are open.
const MAX_FILE_SIZE: usize = 256 << 10;
const MAX_VISITED_ENTRY_COUNT: usize = 50_000;

pub(crate) struct SymbolSearch {
    pub query: String,
    pub roots: Vec<PathBuf>,
    /// The URI, path and text of each open script.
    pub open_scripts: Vec<(Uri, PathBuf, Arc<String>)>,
}

impl SymbolSearch {
    /// Returns the declarations and named clauses whose names contain the query, ignoring case.
    pub(crate) fn run(self) -> Vec<SymbolInformation> {
        let query = self.query.to_lowercase();
        let open_paths: HashSet<_> =
            self.open_scripts.iter().map(|(_, path, _)| path.clone()).collect();
        let entries = self.roots.iter().flat_map(|root| {
            WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_searched)
        });
        let saved_scripts = entries.take(MAX_VISITED_ENTRY_COUNT).flatten().filter_map(|entry| {
            let path = entry.path();
            let is_script = entry.file_type().is_file() && smtlib::has_script_extension(path);
            (is_script && !open_paths.contains(&files::resolve_links(path))).then_some(())?;
            Some((Uri::from_file_path(path)?, files::read(path, MAX_FILE_SIZE).ok()?))
        });
        let open_scripts =
            self.open_scripts.into_iter().map(|(uri, _, text)| (uri, text.to_string()));
        let scripts = open_scripts
            .chain(saved_scripts)
            .filter(|(_, text)| text.to_lowercase().contains(&query));
        scripts
            .flat_map(|(uri, text)| find_symbols(&uri, Text::new(text), &query))
            .take(MAX_RESULT_COUNT)
            .collect()
    }
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() == 0 || !(name.starts_with('.') || name == "target" || name == "node_modules")
}

fn find_symbols(uri: &Uri, text: Text, query: &str) -> Vec<SymbolInformation> {
    let is_match = |item: &&Item| {
        let is_unnamed = item.kind == SymbolKind::Check || matches!(&*item.name, "assert" | "rule");
        !is_unnamed && item.name.to_lowercase().contains(query)
    };
    #[expect(deprecated, reason = "the field has to be named")]
    let convert = |item: &Item| SymbolInformation {
        name: item.name.clone(),
        kind: get_lsp_kinds(item.kind).0,
        location: Location::new(uri.clone(), text.get_range(&item.name_range)),
        tags: None,
        deprecated: None,
        container_name: None,
    };
    smtlib::navigation::read(&text.string)
        .1
        .outline()
        .iter()
        .filter(is_match)
        .map(convert)
        .collect()
}
