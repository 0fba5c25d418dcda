//! Classifying a completion neither allocates nor panics, whatever the codes.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::ptr;

use nicsel::capi::completion::{
    nicsel_cq_error_classify, nicsel_readerr_normalize, nicsel_wc_status_classify,
};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn the_error_path_allocates_nothing() {
    let before = ALLOCATIONS.get();
    let mut cause = ptr::null();
    for code in (-300..300).chain([i32::MIN, i32::MAX]) {
        // Every field of the entry holds the code, so it is tried as `flags`, `err` and `prov_errno`.
        let entry = [u64::from(code as u32) * 0x1_0000_0001; 9];
        black_box(nicsel_readerr_normalize(code as isize));
        for provider in [c"usnic".as_ptr(), c"verbs".as_ptr(), c"tcp".as_ptr(), ptr::null()] {
            // SAFETY: the entry has the oldest size, 72 bytes, and the other pointers are valid or NULL.
            unsafe {
                black_box(nicsel_cq_error_classify(provider, entry.as_ptr().cast(), &mut cause));
                black_box(nicsel_wc_status_classify(code, &mut cause));
            }
        }
    }
    assert_eq!(ALLOCATIONS.get(), before);
    black_box(Box::new(0));
    assert_eq!(ALLOCATIONS.get(), before + 1, "the counter is not in use");
}
