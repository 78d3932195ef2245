//! Block order and natural loops.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Block, BlockId};

/// Returns the blocks that are reachable from block 0, renumbered in reverse postorder. Returns
/// `None` if an edge leads to a missing block.
pub(super) fn sort_blocks(mut blocks: FxHashMap<BlockId, Block>) -> Option<Vec<Block>> {
    let (mut postorder, mut visited) = (Vec::new(), FxHashSet::default());
    let mut stack = vec![(0, false)];
    while let Some((block, is_finished)) = stack.pop() {
        if is_finished {
            postorder.push(block);
        } else if visited.insert(block) {
            stack.push((block, true));
            let targets = blocks.get_mut(&block)?.terminator.list_targets();
            stack.extend(targets.into_iter().map(|target| (*target, false)));
        }
    }
    let new_ids: FxHashMap<BlockId, BlockId> = postorder.iter().rev().copied().zip(0..).collect();
    let sorted = postorder.iter().rev().map(|id| {
        let mut block = blocks.remove(id)?;
        block.terminator.list_targets().into_iter().for_each(|target| *target = new_ids[target]);
        Some(block)
    });
    sorted.collect()
}

/// Returns the blocks of each natural loop by its header, or `None` if the graph is irreducible.
/// `blocks` must be in reverse postorder.
pub(super) fn find_loops(blocks: &mut [Block]) -> Option<FxHashMap<BlockId, FxHashSet<BlockId>>> {
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (source, block) in blocks.iter_mut().enumerate() {
        for target in block.terminator.list_targets() {
            predecessors[*target].push(source);
        }
    }
    let mut loops = FxHashMap::default();
    for (header, sources) in predecessors.iter().enumerate() {
        let mut pending =
            Vec::from_iter(sources.iter().copied().filter(|&source| source >= header));
        if pending.is_empty() {
            continue;
        }
        let mut members = FxHashSet::from_iter([header]);
        while let Some(block) = pending.pop() {
            if block < header {
                return None;
            } else if members.insert(block) {
                pending.extend(&predecessors[block]);
            }
        }
        loops.insert(header, members);
    }
    Some(loops)
}
