//! The driver's own image in memory: where it is loaded, its global state, and its randomness.
//!
//! Two objects in one process share all statics and thread-locals. To compare objects that keep
//! state there, a [`Snapshot`] restores the executable's writable segments and the main thread's
//! thread-local block before each object is built. Heap memory that they pointed to is leaked.
//! All of this needs ELF program headers, so it does nothing on other systems than Linux.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A larger image takes too long to restore for every object.
const MAX_SNAPSHOT_SIZE: usize = 1 << 20;
const PT_LOAD: u32 = 1;
const PT_TLS: u32 = 7;
const PT_GNU_RELRO: u32 = 0x6474_e552;
const PF_WRITE: u32 = 2;

static RANDOM_STATE: AtomicU64 = AtomicU64::new(0);

/// Replaces libc's function with a fixed stream, so that hash seeds, and the coverage that depends
/// on them, are the same in each run. Two objects of one run still get different seeds.
#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
unsafe extern "C" fn getrandom(buffer: *mut u8, length: usize, _flags: u32) -> isize {
    for offset in (0..length).step_by(8) {
        let bytes = crate::hash(&RANDOM_STATE.fetch_add(1, Relaxed)).to_ne_bytes();
        unsafe { buffer.add(offset).copy_from(bytes.as_ptr(), (length - offset).min(8)) };
    }
    length as isize
}

/// `Elf64_Phdr`.
#[repr(C)]
struct ProgramHeader {
    kind: u32,
    flags: u32,
    file_offset: usize,
    address: usize,
    physical_address: usize,
    file_size: usize,
    memory_size: usize,
    alignment: usize,
}

/// `dl_phdr_info`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Image {
    load_bias: usize,
    name: *const u8,
    headers: *const ProgramHeader,
    header_count: u16,
    load_counts: [u64; 2],
    tls_module: usize,
    tls_block: *mut u8,
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
fn find_image() -> Option<Image> {
    type Visitor = extern "C" fn(&Image, usize, &mut Option<Image>) -> i32;
    // The C function only passes `result` on to `visit`, so its layout does not matter.
    #[allow(improper_ctypes)]
    unsafe extern "C" {
        fn dl_iterate_phdr(visit: Visitor, result: &mut Option<Image>) -> i32;
    }
    // The executable is the first image.
    extern "C" fn take_first(image: &Image, _size: usize, result: &mut Option<Image>) -> i32 {
        *result = Some(*image);
        1
    }
    let mut result = None;
    unsafe { dl_iterate_phdr(take_first, &mut result) };
    result
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
fn find_image() -> Option<Image> {
    None
}

/// The difference between an address in memory and the same address in the executable's file.
pub(crate) fn get_load_bias() -> Option<usize> {
    find_image().map(|image| image.load_bias)
}

/// The start and the saved contents of each range of global state.
pub(crate) struct Snapshot(Vec<(*mut u8, Vec<u8>)>);

impl Snapshot {
    pub(crate) fn capture() -> Option<Snapshot> {
        let image = find_image()?;
        let headers =
            unsafe { std::slice::from_raw_parts(image.headers, image.header_count.into()) };
        let relro = headers.iter().find(|header| header.kind == PT_GNU_RELRO);
        let relro_end = relro.map_or(0, |header| header.address + header.memory_size);
        let mut ranges = Vec::new();
        for header in headers {
            if header.kind == PT_LOAD && header.flags & PF_WRITE != 0 {
                let start = header.address.max(relro_end);
                let size = (header.address + header.memory_size).saturating_sub(start);
                ranges.push(((image.load_bias + start) as *mut u8, size));
            } else if header.kind == PT_TLS && !image.tls_block.is_null() {
                ranges.push((image.tls_block, header.memory_size));
            }
        }
        let save = |&(start, size): &(*mut u8, usize)| {
            (start, unsafe { std::slice::from_raw_parts(start, size) }.to_vec())
        };
        let total_size: usize = ranges.iter().map(|range| range.1).sum();
        (total_size <= MAX_SNAPSHOT_SIZE).then(|| Snapshot(ranges.iter().map(save).collect()))
    }

    /// No object may be alive. The random stream continues, so hash order still differs.
    pub(crate) fn restore(&self) {
        let random_state = RANDOM_STATE.load(Relaxed);
        for (start, contents) in &self.0 {
            unsafe { start.copy_from_nonoverlapping(contents.as_ptr(), contents.len()) };
        }
        std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
        RANDOM_STATE.store(random_state, Relaxed);
    }
}
