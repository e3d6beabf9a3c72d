// Prints what the debugger has assigned, returns values of several shapes, and then panics.
#![allow(dead_code)]
#[derive(Debug)]
enum Shape { Empty, Circle(f64), Named { name: &'static str } }

#[inline(never)]
fn pair(number: u8) -> Option<f32> { Some(number as f32) }
#[inline(never)]
fn text(number: u8) -> String { number.to_string() }

#[inline(never)]
fn pick(numbers: &Vec<i32>, index: usize) -> i32 {
    let picked = numbers[index]; // out of bounds
    picked + 1
}

fn main() {
    let (count, shape, some, word) = (1u8, Shape::Empty, Some(true), "old");
    let (numbers, owner, twin) = (vec![1, 2, 3], Some(Box::new(1)), Some(Box::new(2)));
    let all = (&count, &shape, &some, &word, &numbers, &owner, &twin); // ready
    println!("{:?} {:?} {}", all, pair(3), text(4));
    for index in 0..std::env::args().count() + 3 {
        println!("{}", pick(&numbers, index));
    }
}
