//! Maps LLVM's coverage counters to source regions.
//!
//! An executable built with `-Cinstrument-coverage` has one record per function in the section
//! `__llvm_covfun`. A record lists the function's regions, and gives each region's execution count
//! as a counter or as a sum or difference of counters. The section `__llvm_prf_data` locates each
//! function's counters. Regions are numbered consecutively across all functions.

use std::ops::Range;

use commute::Trace;
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

/// The low two bits of an encoded count: 0 is the constant zero.
const COUNTER_TAG: u64 = 1;
const DIFFERENCE_TAG: u64 = 2;
/// The encoded count of a branch region, which is followed by two further counts.
const BRANCH_REGION: u64 = 4 << 3;

#[derive(Default)]
pub(crate) struct CoverageMap {
    /// Of the first counter, before relocation.
    pub counter_address: u64,
    pub counter_count: u64,
    /// In order of `first_counter`.
    functions: Vec<Function>,
}

struct Function {
    first_counter: u64,
    regions: Range<u32>,
    /// The encoded count of each region.
    counts: Vec<u64>,
    /// The two encoded operands of each sum or difference.
    expressions: Vec<[u64; 2]>,
}

impl CoverageMap {
    /// Returns `None` unless `executable` is an instrumented ELF file.
    pub(crate) fn parse(executable: &[u8]) -> Option<CoverageMap> {
        let file = object::File::parse(executable).ok()?;
        let [counters, descriptors, records] =
            ["__llvm_prf_cnts", "__llvm_prf_data", "__llvm_covfun"]
                .map(|name| file.section_by_name(name));
        let (counters, descriptors) = (counters?, descriptors?);
        let mut mappings = split_records(records?.data().ok()?);
        let words = descriptors.data().ok()?.as_chunks().0.iter();
        let words: Vec<u64> = words.map(|&bytes| u64::from_ne_bytes(bytes)).collect();
        let (mut functions, mut region_count) = (Vec::new(), 0);
        // The size of a descriptor depends on LLVM's version, but each starts with these words.
        for (index, &[name_hash, body_hash, counter_offset]) in (0..).zip(words.array_windows()) {
            let Some(mapping) = mappings.remove(&[name_hash, body_hash]) else { continue };
            let address = (descriptors.address() + 8 * index).wrapping_add(counter_offset);
            let first_counter = address.checked_sub(counters.address())? / 8;
            let function = Function::parse(mapping, first_counter, region_count)?;
            region_count = function.regions.end;
            functions.push(function);
        }
        functions.sort_by_key(|function| function.first_counter);
        let (counter_address, counter_count) = (counters.address(), counters.size() / 8);
        Some(CoverageMap { counter_address, counter_count, functions })
    }

    /// Adds to `trace` the functions and regions that were executed, given the index and the value
    /// of each non-zero counter in order.
    pub(crate) fn add_regions(&self, mut counters: &[[u64; 2]], trace: &mut Trace) {
        while let Some(&[index, _]) = counters.first() {
            let next = self.functions.partition_point(|function| function.first_counter <= index);
            let end = self.functions.get(next).map_or(u64::MAX, |function| function.first_counter);
            let own_count = counters.iter().take_while(|[index, _]| *index < end).count();
            let (own, rest) = counters.split_at(own_count);
            counters = rest;
            let Some(function) = self.functions[..next].last() else { continue };
            trace.functions.push(function.regions.clone());
            for (region, &encoded) in function.regions.clone().zip(&function.counts) {
                if let count @ 1.. = function.evaluate(encoded, own) {
                    trace.regions.push((region, count as u64));
                }
            }
        }
    }
}

/// The encoded mapping of each function, by the hashes of its name and body.
fn split_records(mut section: &[u8]) -> FxHashMap<[u64; 2], &[u8]> {
    const HEADER_SIZE: usize = 28;
    let mut mappings = FxHashMap::default();
    while let Some((header, rest)) = section.split_first_chunk::<HEADER_SIZE>() {
        let get_word =
            |offset: usize| u64::from_le_bytes(std::array::from_fn(|i| header[offset + i]));
        let size = get_word(8) as u32 as usize;
        let Some(mapping) = rest.get(..size) else { break };
        mappings.insert([get_word(0), get_word(12)], mapping);
        section = section.get((HEADER_SIZE + size).next_multiple_of(8)..).unwrap_or_default();
    }
    mappings
}

impl Function {
    fn parse(mapping: &[u8], first_counter: u64, first_region: u32) -> Option<Function> {
        // Each LEB128 number ends at a byte without the high bit.
        let mut numbers = mapping.split_inclusive(|byte| *byte < 0x80).map(|bytes| {
            bytes.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f))
        });
        let mut read_number = || numbers.next();
        let file_count = read_number()?;
        (0..file_count).try_for_each(|_| read_number().map(drop))?;
        let expressions = (0..read_number()?).map(|_| Some([read_number()?, read_number()?]));
        let expressions = expressions.collect::<Option<_>>()?;
        let mut counts = Vec::new();
        for _ in 0..file_count {
            for _ in 0..read_number()? {
                let encoded = read_number()?;
                // Four numbers give the region's position.
                let skipped_count = if encoded == BRANCH_REGION { 6 } else { 4 };
                (0..skipped_count).try_for_each(|_| read_number().map(drop))?;
                // The other regions are unreachable, or are no code.
                counts.extend((encoded & 3 != 0).then_some(encoded));
            }
        }
        let regions = first_region..first_region + counts.len() as u32;
        Some(Function { first_counter, regions, counts, expressions })
    }

    fn evaluate(&self, encoded: u64, counters: &[[u64; 2]]) -> i64 {
        match (encoded & 3, encoded >> 2) {
            (0, _) => 0,
            (COUNTER_TAG, index) => {
                let found =
                    counters.binary_search_by_key(&(self.first_counter + index), |it| it[0]);
                found.map_or(0, |position| counters[position][1] as i64)
            }
            (tag, index) => self.expressions.get(index as usize).map_or(0, |operands| {
                let [left, right] = operands.map(|operand| self.evaluate(operand, counters));
                if tag == DIFFERENCE_TAG {
                    left.wrapping_sub(right)
                } else {
                    left.wrapping_add(right)
                }
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derives_an_else_branch_from_the_difference_of_two_counters() {
        // One file, the expression `counter 0, counter 1`, and the regions entry, then and else.
        let mapping = [1, 1, 1, 1, 5, 3, 1, 1, 1, 0, 9, 5, 0, 12, 0, 0x90, 1, 2, 0, 20, 0, 25];
        let function = Function::parse(&mapping, 10, 4).unwrap();
        let map = CoverageMap { functions: vec![function], ..CoverageMap::default() };
        let list_regions = |counters: &[[u64; 2]]| {
            let mut trace = Trace::default();
            map.add_regions(counters, &mut trace);
            trace.regions
        };
        assert_eq!(list_regions(&[[10, 3], [11, 3]]), [(4, 3), (5, 3)]);
        assert_eq!(list_regions(&[[10, 3], [11, 1]]), [(4, 3), (5, 1), (6, 2)]);
        assert_eq!(list_regions(&[[2, 1]]), []);
        assert!(Function::parse(&mapping[..20], 0, 0).is_none());
    }
}
