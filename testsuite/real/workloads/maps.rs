//! Threads that allocate and share a lock, a panic that is caught, and a child process.
use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Mutex;
use std::{panic, thread};

#[inline(never)]
fn fill(mut state: u64) -> usize {
    let mut map = BTreeMap::new();
    for _ in 0..1_500_000 {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        map.insert(state >> 52, format!("{state} {:e}", state as f64));
    }
    map.values().map(String::len).sum()
}

fn main() {
    let total = &Mutex::new(0);
    thread::scope(|scope| {
        for seed in 0..2 {
            scope.spawn(move || {
                let length = fill(seed);
                *total.lock().unwrap() += length;
            });
        }
    });
    let caught = panic::catch_unwind(|| panic!("on purpose")).is_err();
    let child = Command::new("echo").arg("child").output().unwrap();
    println!("{} {caught} {:?}", total.lock().unwrap(), child.stdout);
}
