// Holds a value of each kind at the call of `stop_here`, and prints each with `{:?}` as
// `truth NAME VALUE`. It compiles with Rust 1.63 and later.
#![allow(dead_code)]
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::cmp::{Ordering, Reverse};
use std::collections::*;
use std::ffi::{CStr, CString, OsString};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::num::{NonZeroI64, NonZeroU8, Wrapping};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize};
use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Color { Red, Green, Blue }
#[derive(Debug, Clone, Copy)]
#[repr(i8)]
enum Sign { Minus = -100, Plus = 7 }
#[derive(Debug, Clone, Copy)]
enum Wide { Low = -5_000_000_000, High = 5_000_000_000 }
#[derive(Debug)]
enum Shape { Empty, Circle(f64), Pair(i8, u64), Rectangle { width: u32, height: u32 } }
#[derive(Debug)]
enum Niche { First, Flag(bool), Last, VeryLast }
#[derive(Debug)]
enum Texts { None, Short(u8), Long(String), Other }
#[derive(Debug)]
enum Never {}
#[derive(Debug)]
enum Single { Only(i32, char) }
#[derive(Debug)]
enum Lonely { Alone }
#[derive(Debug)]
enum List { End, Node(i32, Box<List>) }
#[derive(Debug, Clone, Copy)]
struct Unit;
#[derive(Debug)]
struct Meters(f32, u8);
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Point { x: i8, y: i64, z: i16 }
#[derive(Debug)]
struct Generic<T> { value: T, r#type: u8 }
#[derive(Debug)]
struct Tail<T: ?Sized> { head: u8, tail: T }
#[derive(Debug)]
#[repr(align(64))]
struct Aligned(u8);
// Its name and a field are those of the library's type.
mod own {
    #[derive(Debug)]
    pub struct Vec<T> { pub len: T }
}

fn double(number: i32) -> i32 { number * 2 }
union Bits { whole: u32, bytes: [u8; 4] }

#[inline(never)]
#[no_mangle]
fn stop_here() {
    unsafe { std::ptr::read_volatile(&0) };
}

#[inline(never)]
fn tell(name: &str, value: &dyn Debug) {
    println!("truth {} {:?}", name, value);
}

#[inline(never)]
fn keep<T>(value: &T) {
    unsafe { std::ptr::read_volatile(&value) };
}

// If this is inlined, rustc 1.97 describes the result as a raw pointer.
#[inline(never)]
fn tail(all: &[u8]) -> &[u8] {
    &all[1..]
}

macro_rules! hold {
    ($($name:ident $(: $type:ty)? = $value:expr;)*) => {
        $(let $name $(: $type)? = $value; tell(stringify!($name), &$name);)*
        stop_here();
        $(keep(&$name);)*
    };
}

#[inline(never)]
fn plain() {
    hold! {
        byte = 200u8; small = -7i8; huge = i128::MIN; widest = u128::MAX; yes = true; unit = ();
        letter = 'é'; quote = '\''; control = '\u{1b}'; emoji = '🦀'; accent = '\u{301}';
        reals = [1.0, 0.1, -0.0, 1e15, 1e16, 1.5e-7, 0.0001, 123456.789, f64::MAX, 5e-324];
        singles = (0.1f32, f32::NAN, f32::NEG_INFINITY, 16777216f32, 1e-10f32);
        text = "hi \"there\"\n\t\\ 'é' \0 \u{7f}\u{200b}\u{202e}"; no_text = "";
        array = [1u8, 2, 3]; no_array = [0i32; 0]; grid = [[1, 2], [3, 4]]; units = [(); 3];
        slice = tail(&array); bytes = b"ab\xff"; words: &[&str] = &["a", "b"]; borrowed = &&byte;
        tuple = (1u8, "two", 3.0); one = (1,); nested = ((1, 2), [(3, 'x')]);
        color = Color::Blue; sign = Sign::Minus; wide = Wide::Low; order = Ordering::Less;
        shapes = [Shape::Empty, Shape::Circle(0.5), Shape::Pair(-1, 2),
                  Shape::Rectangle { width: 3, height: 4 }];
        niches = [Niche::First, Niche::Flag(true), Niche::Flag(false), Niche::Last, Niche::VeryLast];
        texts = [Texts::None, Texts::Short(9), Texts::Long("long".into()), Texts::Other];
        some = Some(5); none: Option<i32> = None; deep = [Some(Some(false)), Some(None), None];
        characters = [Some('a'), None]; references = [Some(&byte), None];
        colors = [Some(Color::Red), None]; signs = [Some(Sign::Minus), Some(Sign::Plus), None];
        orders = [Some(Ordering::Less), None]; wides = [Some(Wide::Low), None];
        big = [Some(1u128 << 100), None]; big_niche = [std::num::NonZeroU128::new(1 << 64), None];
        strings = [Some(Some("a".to_string())), Some(None), None];
        results: [Result<u32, String>; 2] = [Ok(1), Err("bad".into())];
        certain: Result<u16, Never> = Ok(3); impossible: Option<Never> = None;
        doomed: Result<Never, u16> = Err(4); empty_some = [Some(()), None];
        single = Single::Only(4, 'z'); lonely = Lonely::Alone;
        list = List::Node(1, Box::new(List::Node(2, Box::new(List::End))));
        marker = Unit; meters = Meters(1.5, 2); point = Point { x: 1, y: -2, z: 3 };
        generic = Generic { value: Some("x"), r#type: 1 }; impostor = own::Vec { len: 3 };
        ranges = (1..4, 2.., ..3, 1..=5, ..=6, ..); phantom = PhantomData::<u8>;
    }
}

#[inline(never)]
fn containers() {
    let mut turned = VecDeque::with_capacity(7);
    turned.extend([3, 4, 5]);
    turned.push_front(2);
    turned.push_front(1);
    let mut thinned: HashMap<u32, u64> = (0..150).map(|key| (key, key as u64 * 3)).collect();
    thinned.retain(|key, _| key % 3 == 0);
    let mut emptied: BTreeMap<u8, u8> = [(1, 2)].into();
    emptied.clear();
    hold! {
        string = String::from("héllo"); no_string = String::new();
        vector = vec![1, 2, 3]; no_vector: Vec<String> = Vec::new(); byte_vector = b"hi".to_vec();
        table = vec![vec!["a".to_string()], vec![]]; nothings = vec![Unit; 2];
        deque = turned; no_deque: VecDeque<u8> = VecDeque::new();
        unit_deque: VecDeque<()> = [(), ()].into();
        map: HashMap<String, Vec<i32>> = [("a".into(), vec![1]), ("b".into(), vec![])].into();
        sparse = thinned; no_map: HashMap<u8, u8> = HashMap::new();
        padded: HashMap<u8, u64> = [(1, 2), (3, 4)].into();
        set: HashSet<Color> = [Color::Red, Color::Blue].into(); unit_set: HashSet<()> = [()].into();
        tree: BTreeMap<i32, String> = (0..190).map(|key| (key * 7 % 191, key.to_string())).collect();
        no_tree: BTreeMap<u8, u8> = BTreeMap::new(); cleared = emptied;
        unit_tree: BTreeMap<u8, ()> = [(1, ()), (2, ())].into();
        ordered: BTreeSet<&str> = ["b", "a"].into(); many: BTreeSet<u16> = (0..150).collect();
        heap: BinaryHeap<_> = [Reverse(1), Reverse(5), Reverse(3)].into();
        linked: LinkedList<_> = [1, 2, 3].into(); no_linked: LinkedList<u8> = LinkedList::new();
    }
}

#[inline(never)]
fn wrappers() {
    let (lent, taken, lock) = (RefCell::new(vec![1]), RefCell::new(2), Mutex::new(8));
    let readable = RwLock::new('r');
    hold! {
        boxed = Box::new(Point { x: 1, y: 2, z: 3 }); boxed_text: Box<str> = "box".into();
        boxed_slice: Box<[u16]> = vec![1, 2].into(); boxed_unit = Box::new(Unit);
        boxed_dyn: Box<dyn Debug> = Box::new(Meters(2.0, 1)); by_trait: &dyn Debug = &Some(7u8);
        traits: Vec<Box<dyn Debug + Send>> = vec![Box::new(1), Box::new("two"), Box::new(Unit)];
        counted = Rc::new(5); shared = Arc::new("arc".to_string()); aligned = Rc::new(Aligned(3));
        counted_text: Rc<str> = "rc".into(); shared_slice: Arc<[u64]> = vec![7, 8].into();
        counted_dyn: Rc<dyn Debug> = Rc::new(Aligned(9)); shared_dyn: Arc<dyn Debug> = Arc::new(1u8);
        weak = Rc::downgrade(&counted); dangling = std::sync::Weak::<u8>::new();
        cell = Cell::new(3); shared_cell = Rc::new(RefCell::new(Some(1)));
        reader = lent.borrow(); writer = taken.borrow_mut(); guard = lock.lock().unwrap();
        read_guard = readable.read().unwrap();
        mutex = Mutex::new(vec![4]); read_write = RwLock::new(5);
        atomics = (AtomicBool::new(true), AtomicI32::new(-4), AtomicUsize::new(9));
        nonzero = (NonZeroU8::new(3).unwrap(), NonZeroI64::new(-9)); wrapping = Wrapping(4u8);
        cows: [Cow<str>; 2] = [Cow::Borrowed("lent"), Cow::Owned("owned".into())];
        cow_slice: Cow<[i32]> = Cow::Borrowed(&[1, 2]); pinned = Box::pin(6);
        path_buffer = PathBuf::from("/tmp/é"); path = Path::new("a/b");
        boxed_path: Box<Path> = path.into(); shared_path: Arc<Path> = path.into();
        os_string = OsString::from_vec(b"a\xffb".to_vec()); os_text = os_string.as_os_str();
        c_string = CString::new("c\x01").unwrap(); c_text: &CStr = &c_string;
        durations = [Duration::new(1, 500_000_000), Duration::from_millis(20), Duration::ZERO,
                     Duration::from_nanos(1001), Duration::from_secs(90), Duration::new(0, 7)];
        no_duration: Option<Duration> = None;
        with_tail: &Tail<[u16]> = &Tail { head: 1, tail: [2, 3] };
        with_dyn: &Tail<dyn Debug> = &Tail { head: 1, tail: 5u64 };
        cell_of_dyn: Rc<RefCell<dyn Debug>> = Rc::new(RefCell::new(6u128));
    }
}

// These have no `{:?}`, or one that shows less.
#[inline(never)]
fn others(count: usize) {
    let (base, name) = (10, String::from("moved"));
    let closure = move |number: i32| number + base + name.len() as i32;
    let function: fn(i32) -> i32 = double;
    let bits = Bits { whole: 0x01020304 };
    let (raw, null) = (&base as *const i32, std::ptr::null_mut::<u8>());
    let large: Vec<u8> = (0..count).map(|number| number as u8).collect();
    let zeros = vec![0u8; count];
    let cycle = Rc::new(Cycle(RefCell::new(None)));
    *cycle.0.borrow_mut() = Some(cycle.clone());
    let junk = [0x7fabababababababu64; 8];
    stop_here();
    keep(&(&closure, &function, &bits, &raw, &null, &large, &zeros, &cycle, &junk));
}
struct Cycle(RefCell<Option<Rc<Cycle>>>);

// With optimization these arrive in registers, piece by piece.
#[inline(never)]
#[no_mangle]
fn in_registers(text: &str, some: Option<u32>, none: Option<u64>, color: Color) -> usize {
    text.len() + text.as_bytes()[0] as usize + some.unwrap_or(1) as usize
        + none.unwrap_or(2) as usize + color as usize
}

fn main() {
    // The fuzzer starts at a later stage.
    if !cfg!(without_plain) { plain(); }
    if !cfg!(without_containers) { containers(); }
    wrappers();
    others(10_000_000);
    let call: fn(_, _, _, _) -> usize = in_registers;
    unsafe { std::ptr::read_volatile(&call)("passed", Some(4), None, Color::Green) };
}
