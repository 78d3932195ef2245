use yrs::updates::decoder::Decode;
use yrs::{Doc, Map, MapRef, Transact, Update};

pub struct SharedMap { doc: Doc, map: MapRef }

impl SharedMap {
    pub fn new(client_id: u32) -> Self {
        let doc = Doc::with_client_id(client_id.into());
        Self { map: doc.get_or_insert_map("map"), doc }
    }
    pub fn insert(&mut self, key: u8, value: i32) -> Vec<u8> {
        let mut transaction = self.doc.transact_mut();
        self.map.insert(&mut transaction, key.to_string(), value);
        transaction.encode_update_v1()
    }
    pub fn apply(&mut self, update: &[u8]) {
        self.doc.transact_mut().apply_update(Update::decode_v1(update).unwrap());
    }
    pub fn get(&self, key: u8) -> Option<String> {
        let transaction = self.doc.transact();
        self.map.get(&transaction, &key.to_string()).map(|value| value.to_string(&transaction))
    }
}
