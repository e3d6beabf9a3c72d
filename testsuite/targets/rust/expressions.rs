// Prints expressions with the values that they have here, as self_judged.py reads them. It compiles
// with Rust 1.63 and later.
#![allow(dead_code, unused, unconditional_panic, improper_ctypes_definitions)]
use std::cell::{Cell, RefCell};
use std::collections::*;
use std::rc::Rc;
use std::sync::Mutex;

#[inline(never)]
#[no_mangle]
fn reach_check() {
    println!("check");
}

#[inline(never)]
fn keep<T>(value: &T) {
    unsafe { std::ptr::read_volatile(&value) };
}

macro_rules! judge {
    ($($expression:expr;)*) => {
        $(println!("exact {} => {:?}", stringify!($expression).replace('\n', " "), $expression);)*
    };
}

macro_rules! refuse {
    ($($text:literal => $error:literal,)*) => { $(println!("refused {} => {}", $text, $error);)* };
}

macro_rules! stop {
    ($($name:ident)*) => { $(keep(&$name);)* reach_check(); $(keep(&$name);)* };
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Color { Red, Green = 5, Blue }
#[derive(Debug, Clone, Copy, PartialEq)]
enum Shape { Empty, Circle(f64), Rectangle { width: u32, height: u32 } }
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Point { x: i8, y: i64, z: i16 }
#[derive(Debug, Clone, Copy)]
struct Meters(f32, u8);
#[derive(Debug, Clone, Copy)]
struct Unit;
struct Node { value: i32, length: u8, next: Option<Box<Node>> }

#[inline(never)]
fn operators() {
    let (byte, small, wide, real, letter, yes) = (200u8, -7i8, 1u128 << 100, 2.5f32, 'é', true);
    let (color, r#type, borrowed) = (Color::Blue, 3usize, &12);
    judge! {
        1 + 2 * 3; 7 / -2; -7 % 3; 1 << 4 | 1; 6 & 3 == 2; 0xff_u8; 0o17 + 0b101; 1_000i64; -128i8;
        1.5e3; 2f32 / 3.0; 0.1 + 0.2; 7.5 % 2.0; 1e20f64; -0.0; u128::MAX; i128::MIN; i8::MIN;
        byte + 55; byte >> 3; byte << 1; !byte; byte & !0x0f; -small; small >> 1; wide * 4; wide / 3;
        real * 2.0; real == 2.5; !yes; yes & false; yes ^ true; yes && byte > 3 || false;
        byte as i8; small as u8; small as u64; 300 as u16 as u8; real as i32; -1.5 as u8;
        1e10 as i32; (0.0 / 0.0) as i32; wide as f32; letter as u32; 97u8 as char; yes as i32;
        color as u8; -small as u32 + 1; Color::Green as i32; color == Color::Blue; Color::Red;
        b'a'; '\n'; '\u{1f980}'; letter > 'a'; ("a\tb\"\x41",); r#"raw "\n""#; b"ab\xff"; "é".len();
        r#type * 2; borrowed + 1; *borrowed; small.abs(); ((), 1); (1,); (1u8, "two", 3.0); [1, 2, 3];
        [0u8; 3]; ["a", "bc"]; 1..4; ..=2; Some(5); Unit; Meters(1.5, 2); Shape::Circle(0.5);
        Point { x: 1, y: -2, z: 3 }; Shape::Rectangle { width: 1, height: 2 };
        std::mem::size_of::<Point>(); std::mem::size_of::<[u16; 3]>(); std::mem::size_of::<&str>();
    }
    refuse! {
        "byte + 56" => "does not fit in u8", "byte - 201" => "does not fit", "256u8" => "not fit",
        "-byte" => "does not fit", "byte << 8" => "from 0 to 7", "byte / 0" => "by zero",
        "i128::MIN / -1" => "does not fit", "wide * wide" => "does not fit", "yes + 1" => "bool",
        "letter + 1" => "char", "1.5u8" => "not a number", "0xd800 as char" => "no character",
        "'\\u{d800}' as u8" => "escape", "color as Point" => "expected", "byte as Lost" => "no type",
        "Point { x: 1 }" => "fields", "[0u64; 1 << 40]" => "over", "byte.0" => "no field 0",
        "Color::Pink" => "not defined", "*byte" => "dereferenced",
    }
    stop!(byte small wide real letter yes color r#type borrowed);
    keep(&(Meters(1.0, 1), Unit, Shape::Empty, Point { x: 0, y: 0, z: 0 }));
}

#[inline(never)]
fn containers() {
    let (array, text, string) = ([1, 2, 3, 4], "héllo", String::from("world"));
    let (slice, vector, tuple) = (&array[1..], vec![vec![1u8], vec![2, 3]], (1u8, (2i64, "x")));
    let point = Point { x: 1, y: 2, z: 3 };
    let mut deque: VecDeque<_> = [2, 3].into();
    deque.push_front(1);
    let map: HashMap<_, _> = [("a".to_string(), 1), ("b".to_string(), 2)].into();
    let by_point: BTreeMap<_, _> = [(point, 'p')].into();
    let tree: BTreeMap<_, _> = (0..500).map(|key| (key * 2, key)).collect();
    let set: HashSet<_> = [Color::Red].into();
    let (some, none, failure) = (Some(5), None::<i32>, Err::<u8, _>("bad"));
    let shape = Shape::Rectangle { width: 3, height: 4 };
    let last = Node { value: 2, length: 9, next: None };
    let node = Box::new(Node { value: 1, length: 8, next: Some(Box::new(last)) });
    let (shared, cell, lock) = (Rc::new(RefCell::new(point)), Cell::new(4), Mutex::new(vec![6]));
    let (other, raw) = (shared.clone(), array.as_ptr());
    judge! {
        array[2]; &array[1..3]; &array[..=1]; &slice[1..]; slice[0]; slice.len(); &slice[3..];
        &text[1..3]; text.len(); text == "héllo"; string != "word"; text < "i"; &string[..2];
        string.as_bytes()[0]; text.starts_with("hé"); string.ends_with('x'); string.contains("or");
        vector[1][1]; vector.len(); vector[0].is_empty(); vector.capacity(); vector[1] == [2, 3];
        vector.last(); array.get(4); array.first().unwrap(); array.contains(&3); tuple.1.0;
        tuple.1 == (2, "x"); (1, 2).1; [5, 6][1]; Point { x: 9, ..point }; deque[0]; deque.back();
        map["b"]; map.get("c"); map.contains_key("a"); map.len(); tree[&998]; tree.get(&3);
        by_point[&point]; set.contains(&Color::Red); set.contains(&Color::Blue);
        some == Some(5); some != None; none < some; some.unwrap() + 1; none.is_none();
        none.unwrap_or(7); failure.is_ok(); failure.unwrap_err(); failure == Err("bad");
        shape == Shape::Empty; node.value; (*node).length; node.next.as_ref().unwrap().value;
        shared.borrow().y; Rc::strong_count(&shared); cell.get(); lock.lock().unwrap()[0];
        raw.is_null(); std::mem::size_of_val(slice); **&&some; &5;
    }
    println!("exact shape.height => 4\nexact some.0 => 5\nexact raw[2] => 3\nexact *raw.add(1) => 2");
    println!("exact node->value => 1\nexact slice.length => 3\nexact tuple.__0 => 1");
    refuse! {
        "array[4]" => "length is 4 but the index is 4", "vector[1][2]" => "out of bounds",
        "slice[2..1]" => "starts at 2", "slice[..=3]" => "ends at 3", "text[..2]" => "inside a char",
        "array[-1]" => "from 0", "map[\"c\"]" => "no such key", "map[1]" => "cannot compare",
        "none.unwrap()" => "on None", "none.0" => "no field 0", "some == Ok(5)" => "cannot compare",
        "point == point" => "program's code", "point.w" => "it has x, y, z", "set[0]" => "indexed",
    }
    stop!(array text string slice vector tuple point deque map by_point tree set some none failure
          shape node shared cell lock other raw);
}

static LEVEL: u8 = 1;
fn name() -> &'static str { "crate" }

mod outer {
    pub static LEVEL: u8 = 2;
    pub static ONLY_HERE: i64 = -8;
    pub fn name() -> &'static str { "outer" }
    pub mod sibling {
        pub static TWICE: u8 = 7;
    }
    pub mod cousin {
        pub static TWICE: u8 = 8;
    }
    pub mod inner {
        use super::ONLY_HERE;
        use crate::{keep, reach_check};
        pub static LEVEL: u8 = 3;
        pub fn name() -> &'static str { "inner" }
        pub struct Holder;
        impl Holder {
            pub fn paths<T>(&self, name_hider: T) {
                let closure = || {
                    judge! {
                        LEVEL; self::LEVEL; super::LEVEL; super::super::LEVEL; crate::LEVEL;
                        crate::outer::LEVEL; super::sibling::TWICE; ONLY_HERE; name();
                        super::name(); crate::name(); std::mem::size_of::<T>();
                    }
                    refuse! {
                        "TWICE" => "ambiguous.*::TWICE, .*::TWICE", "self::ONLY_HERE" => "not defined",
                        "super::super::super::LEVEL" => "not defined",
                    }
                    keep(&super::cousin::TWICE);
                    stop!();
                };
                closure();
            }
        }
    }
}

trait Area {
    fn area(&self) -> i64;
    fn doubled(&self) -> i64 { self.area() * 2 }
}
impl Area for Point {
    fn area(&self) -> i64 { self.y * 100 }
}
impl Area for u8 {
    fn area(&self) -> i64 { *self as i64 }
}
impl Point {
    fn new(x: i8) -> Point { Point { x, y: 5, z: 6 } }
    fn area(&self) -> i64 { self.y }
    fn len(&self) -> u8 { 42 }
    fn moved(self, by: i16) -> Point { Point { z: self.z + by, ..self } }
}
impl Color {
    fn is_red(self) -> bool { self == Color::Red }
}
struct Twin { run: fn(i32) -> i32, only_field: fn(i32) -> i32 }
impl Twin {
    fn run(&self, number: i32) -> i32 { number + 1000 }
}

fn negate(number: i32) -> i32 { -number }
fn same<T>(value: T) -> T { value }
fn total(numbers: &[i32], text: &str) -> usize { numbers.iter().sum::<i32>() as usize + text.len() }
fn consume(text: String) -> usize { text.len() }
fn mixed(a: u8, b: (f32, u8), c: Unit, d: f64, e: Point, f: Option<u16>, g: [u8; 3], h: &str) -> f64 {
    (a + b.1 + g[2]) as f64 + b.0 as f64 + d + e.y as f64 + f.unwrap() as f64 + h.len() as f64
}

#[derive(Debug, Clone, Copy)]
struct Grams(f64);
#[repr(C)] // The attribute need not be the last.
#[derive(Debug, Clone, Copy)]
struct CReal { value: f32 }
#[derive(Debug, Clone, Copy)] #[repr(C)] struct CCount(u32);
#[derive(Debug, Clone, Copy)] #[repr(C)] struct CPair(i32, i32);
#[derive(Debug, Clone, Copy)] #[repr(C)] struct CThree(f32, f32, i16);
#[derive(Debug, Clone, Copy)] #[repr(C)] struct CLarge([u64; 3]);
#[derive(Debug, Clone, Copy)] #[repr(C)] enum CChoice { Left(u32), Right(u32) }
#[derive(Debug, Clone, Copy)] #[repr(u8)] enum Tagged { Real(f32), Nothing }
#[derive(Debug, Clone, Copy)] #[repr(packed)] struct Packed(u32, u32);
#[derive(Debug, Clone, Copy)] #[repr(align(8))] struct Aligned(u32, u32);

extern "C" fn swap(pair: CPair) -> CPair { CPair(pair.1, pair.0) }
extern "win64" fn foreign(number: i32) -> i32 { number }

// Each type that is passed in its own way goes through a function and back.
macro_rules! round_trips {
    ($($function:ident($type:ty) = $value:expr;)* @c $($c_function:ident($c_type:ty) = $c_value:expr;)*) => {
        $(fn $function(before: u8, value: $type, after: f32) -> $type {
            assert!(before == 1 && after == 2.0);
            value
        })*
        $(extern "C" fn $c_function(before: u8, value: $c_type, after: f32) -> $c_type {
            assert!(before == 1 && after == 2.0);
            value
        })*
        fn round_trips() {
            $(round_trip!($function, $value);)*
            $(round_trip!($c_function, $c_value);)*
            stop!();
        }
    };
}

macro_rules! round_trip {
    ($function:ident, $value:expr) => {
        println!("exact {}(1, {}, 2.0) => {:?}", stringify!($function),
                 stringify!($value).replace('\n', " "), $function(1, $value, 2.0))
    };
}

round_trips! {
    pass_bool(bool) = true; pass_char(char) = 'é'; pass_wide(u128) = 1 << 90;
    pass_pair((u8, u32)) = (1, 2); pass_reals((f32, f32)) = (1.5, 2.5); pass_text(&str) = "text";
    pass_meters(Meters) = Meters(0.5, 3); pass_mixed((u64, f64)) = (1, 0.5);
    pass_three((u8, u8, u16)) = (1, 2, 3); pass_twelve((u32, u32, f32)) = (1, 2, 3.0);
    pass_point(Point) = Point { x: 1, y: 2, z: 3 }; pass_floats([f32; 2]) = [1.0, 2.0];
    pass_large([u64; 5]) = [1, 2, 3, 4, 5]; pass_some(Option<u8>) = Some(2);
    pass_none(Option<i32>) = None; pass_real(Option<f64>) = Some(0.25);
    pass_niche(Option<bool>) = None; pass_borrow(Option<&i32>) = Some(&7);
    pass_words(Option<&str>) = Some("a"); pass_sign(Result<u32, i32>) = Err(-1);
    pass_uneven(Result<u8, u32>) = Err(70000); pass_shape(Shape) = Shape::Circle(2.0);
    pass_color(Color) = Color::Green; pass_nested(((u8, u16), u8)) = ((1, 2), 3);
    pass_wrapped(((f64,),)) = ((4.5,),); pass_flags((bool, bool)) = (true, false);
    pass_both(Option<(u8, u8)>) = Some((1, 2)); pass_slice(&[u16]) = &[1, 2];
    pass_grams(Grams) = Grams(0.5); pass_c_real(CReal) = CReal { value: 1.5 };
    pass_c_inside((CCount, u32)) = (CCount(1), 2); pass_c_some(Option<CCount>) = Some(CCount(3));
    pass_c_pair(CPair) = CPair(1, 2); pass_c_choice(CChoice) = CChoice::Right(4);
    pass_tagged(Tagged) = Tagged::Real(0.5); pass_packed(Packed) = Packed(1, 2);
    pass_aligned(Aligned) = Aligned(1, 2); pass_grams_pair((Grams, u64)) = (Grams(0.5), 1);
    @c
    c_real(CReal) = CReal { value: 1.5 }; c_pair(CPair) = CPair(1, 2); c_text(&str) = "text";
    c_three(CThree) = CThree(1.0, 2.0, 3); c_large(CLarge) = CLarge([1, 2, 3]);
    c_borrow(Option<&i32>) = Some(&7); c_flag(bool) = true;
}

fn calls() {
    let (point, color, string, vector) = (Point::new(1), Color::Red, "abc".to_string(), vec![1, 2]);
    let (by_trait, boxed): (&dyn Area, Box<dyn Area>) = (&point, Box::new(7u8));
    let (twin, shared) = (Twin { run: negate, only_field: negate }, Rc::new(point));
    let swapper: extern "C" fn(CPair) -> CPair = swap;
    judge! {
        swap(CPair(1, 2)); swapper(CPair(3, 4)); point.clone();
        negate(4); crate::negate(negate(1)); same::<u8>(3); same(2.5); same(point).y; Point::new(2);
        point.area(); Point::area(&point); Area::area(&point); <Point as Area>::area(&point);
        by_trait.area(); boxed.area(); by_trait.doubled(); shared.area(); point.len(); 9u8.area();
        point.moved(4).z; color.is_red(); Color::Blue.is_red(); twin.run(1); (twin.run)(1);
        total(&vector, &string); total(&[4, 5], "é"); total(&vector[1..], &string[1..]);
        mixed(1, (0.5, 2), Unit, 0.25, point, Some(3), [0, 0, 4], "12345");
    }
    println!("exact strlen(\"four\") as usize => 4");
    refuse! {
        "twin.only_field(1)" => "is a field", "negate(1, 2)" => "takes 1 argument, not 2",
        "negate(\"a\")" => "expected i32", "negate(1 << 40)" => "does not fit", "same" => "ambiguous",
        "same('c')" => "no copy", "consume(string)" => "cannot move", "point.lost()" => "no code",
        "foreign(1)" => "calling convention",
    }
    stop!(point color string vector by_trait boxed twin shared swapper);
    foreign(1);
    consume(string);
}

fn main() {
    operators();
    containers();
    if cfg!(debug_assertions) {
        outer::inner::Holder.paths(0u16);
        calls();
        round_trips();
    }
}
