//! Each kind of frame that rustc makes, for tests/tools/true_stacks. That steps from the first
//! SIGUSR2 to the second.
use std::collections::BTreeMap;
use std::ptr::{read_volatile, write_volatile};

const SIGUSR2: i32 = 12;

extern "C" {
    fn kill(pid: i32, signal: i32) -> i32;
}

fn opaque(number: usize) -> usize {
    unsafe { read_volatile(&number) }
}

#[inline(never)]
fn leaf(number: usize) -> usize {
    opaque(number) * 3
}

#[inline(never)]
fn recursive(depth: usize) -> usize {
    match depth {
        0 => leaf(depth),
        _ => opaque(recursive(depth - 1)) + depth,
    }
}

/// A frame of more than a page is probed.
#[inline(never)]
fn with_large_frame(index: usize) -> usize {
    let mut bytes = std::mem::MaybeUninit::<[u8; 9000]>::uninit();
    unsafe { write_volatile(bytes.as_mut_ptr().cast::<u8>().add(index), 1) };
    leaf(index) + 1
}

#[repr(align(64))]
struct Aligned(usize);

#[inline(never)]
fn realigned(number: usize) -> usize {
    let aligned = Aligned(number);
    leaf(opaque(&aligned as *const Aligned as usize) & 1) + aligned.0
}

struct Guard(usize);

impl Drop for Guard {
    #[inline(never)]
    fn drop(&mut self) {
        leaf(self.0);
    }
}

#[inline(never)]
fn through_closure(function: Box<dyn FnOnce(usize) -> usize>) -> usize {
    let _guard = Guard(1);
    function(2) + 1
}

#[inline(never)]
fn calls_the_library(number: usize) -> usize {
    let mut numbers = vec![number, 1, 2];
    numbers.sort_by_key(|each| leaf(*each));
    let names: BTreeMap<_, _> = [(number, format!("{number}"))].into();
    names[&number].len() + numbers[0]
}

fn mark() {
    unsafe { kill(std::process::id() as i32, SIGUSR2) };
}

fn main() {
    let three = opaque(3);
    mark();
    opaque(recursive(three) + with_large_frame(three) + realigned(three));
    opaque(through_closure(Box::new(move |number| leaf(number + three))));
    opaque(calls_the_library(three));
    mark();
}
