//! One of each kind of argument and result.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(u64);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

pub enum Edit {
    Move(Point),
    Rename { to: String },
    Nothing,
}

#[derive(Debug)]
pub enum Missing {
    Node,
}

#[derive(Default)]
pub struct Scene {
    nodes: BTreeMap<NodeId, (String, Option<Point>)>,
    made: u64,
}

impl Scene {
    pub fn add(&mut self, name: impl Into<String>) -> NodeId {
        self.made += 1;
        let id = NodeId(self.made.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        self.nodes.insert(id, (name.into(), None));
        id
    }
    pub fn edit(&mut self, id: NodeId, edit: Edit) -> Result<(), Missing> {
        let node = self.nodes.get_mut(&id).ok_or(Missing::Node)?;
        match edit {
            Edit::Move(point) => node.1 = Some(point),
            Edit::Rename { to } => node.0 = to,
            Edit::Nothing => {}
        }
        Ok(())
    }
    pub fn name(&self, id: NodeId) -> Option<&str> {
        Some(&self.nodes.get(&id)?.0)
    }
    pub fn place(&self, id: &NodeId) -> Option<Point> {
        self.nodes.get(id)?.1
    }
    pub fn within(&self, xs: Range<i32>) -> impl Iterator<Item = (&NodeId, &str)> {
        let inside =
            self.nodes.iter().filter(move |(_, node)| node.1.is_some_and(|p| xs.contains(&p.x)));
        inside.map(|(id, node)| (id, node.0.as_str()))
    }
    pub fn remove_named(&mut self, names: &[&str], initial: Option<char>) -> usize {
        let before = self.nodes.len();
        self.nodes.retain(|_, node| !names.contains(&&*node.0) && node.0.chars().next() != initial);
        before - self.nodes.len()
    }
    /// No driver can compile a call of this one.
    pub fn convert<T: std::error::Error>(&self, _error: T) {}
}

/// Its contents show only through a closure.
#[derive(Default)]
pub struct Log<T, const N: usize> {
    lines: Vec<T>,
}

impl<T: Clone, const N: usize> Log<T, N> {
    pub fn new() -> Self {
        Log { lines: Vec::new() }
    }
    pub fn append(&mut self, line: &T) {
        self.lines.push(line.clone());
    }
    pub fn for_each(&self, visit: impl FnMut(&T)) {
        self.lines.iter().take(N).for_each(visit);
    }
}

/// Its contents show only in what it builds.
pub struct PathBuilder {
    parts: Vec<String>,
}

impl PathBuilder {
    pub fn at(root: &str) -> PathBuilder {
        PathBuilder { parts: vec![root.into()] }
    }
    pub fn with(mut self, part: &str) -> Self {
        if part == ".." {
            self.parts.pop();
        } else {
            self.parts.push(part.into());
        }
        self
    }
    pub fn build(self) -> String {
        self.parts.join("/")
    }
}
