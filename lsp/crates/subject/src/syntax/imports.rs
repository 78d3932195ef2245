//! `use` declarations, flattened.

use ra_ap_syntax::ast;

use super::{get_name, get_segments};

#[derive(Clone, Debug)]
pub(crate) struct Import {
    pub path: Vec<String>,
    /// `None` for a glob.
    pub name: Option<String>,
}

pub(super) fn flatten_use_tree(tree: ast::UseTree) -> Vec<Import> {
    let (mut imports, mut pending) = (Vec::new(), vec![(tree, Vec::new())]);
    while let Some((tree, mut path)) = pending.pop() {
        let has_prefix = !path.is_empty();
        let segments = tree.path().into_iter().flat_map(|path| get_segments(&path));
        path.extend(segments.filter(|segment| !has_prefix || segment != "self"));
        if let Some(list) = tree.use_tree_list() {
            pending.extend(list.use_trees().map(|child| (child, path.clone())));
        } else if tree.star_token().is_some() {
            imports.push(Import { path, name: None });
        } else if let Some(name) = tree.rename().as_ref().map(get_name).or(path.last().cloned()) {
            imports.push(Import { path, name: Some(name) });
        }
    }
    imports
}
