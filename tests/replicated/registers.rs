/// Its constructor's id has an unusual name, and its Lamport clock ticks on every merge.
#[derive(Clone)]
pub struct Register { host: String, clock: u64, latest: Option<(u64, String, i32)> }
impl Register {
    pub fn new(host: &str) -> Self { Self { host: host.into(), clock: 0, latest: None } }
    pub fn write(&mut self, value: i32) { self.clock += 1; self.latest = Some((self.clock, self.host.clone(), value)); }
    pub fn merge(&mut self, other: &Self) {
        self.clock = self.clock.max(other.clock) + 1;
        if other.latest.as_ref().map(|it| (it.0, &it.1)) > self.latest.as_ref().map(|it| (it.0, &it.1)) { self.latest = other.latest.clone(); }
    }
    pub fn read(&self) -> Option<i32> { self.latest.as_ref().map(|it| it.2) }
    pub fn clock(&self) -> u64 { self.clock }
}

/// Breaks ties by the id of the replica that holds a value, not of the one that wrote it. That
/// takes three replicas to show.
#[derive(Clone)]
pub struct HolderTieBreak { node_id: u16, time: u64, value: u32 }
impl HolderTieBreak {
    pub fn new(node_id: u16) -> Self { Self { node_id, time: 0, value: 0 } }
    pub fn write(&mut self, value: u32) { self.time += 1; self.value = value; }
    pub fn merge(&mut self, other: &Self) {
        if (other.time, other.node_id) > (self.time, self.node_id) { (self.time, self.value) = (other.time, other.value); }
    }
    pub fn read(&self) -> u32 { self.value }
}

/// Merges the value but not the deletion flag, which has an observer of its own.
#[derive(Clone)]
pub struct ForgottenFlag { replica: u32, max: u32, is_deleted: bool }
impl ForgottenFlag {
    pub fn new(replica: u32) -> Self { Self { replica, max: 0, is_deleted: false } }
    pub fn raise(&mut self, value: u32) { self.max = self.max.max(value); }
    pub fn delete(&mut self) { self.is_deleted = true; }
    pub fn merge(&mut self, other: &Self) { self.max = self.max.max(other.max); }
    pub fn max(&self) -> u32 { self.max }
    pub fn is_deleted(&self) -> bool { self.is_deleted }
    pub fn replica(&self) -> u32 { self.replica }
}

#[derive(Clone, Debug)]
pub enum Edit { Insert { index: usize, character: char }, Delete { index: usize } }

/// Sends indices, which concurrent edits invalidate. Many local calls panic.
#[derive(Default)]
pub struct IndexedText { characters: Vec<char> }
impl IndexedText {
    pub fn insert(&mut self, index: usize, character: char) -> Edit { self.characters.insert(index, character); Edit::Insert { index, character } }
    pub fn delete(&mut self, index: usize) -> Edit { self.characters.remove(index); Edit::Delete { index } }
    pub fn apply(&mut self, edit: Edit) {
        match edit {
            Edit::Insert { index, character } => drop(self.insert(index, character)),
            Edit::Delete { index } => drop(self.delete(index)),
        }
    }
    pub fn text(&self) -> String { self.characters.iter().collect() }
}
