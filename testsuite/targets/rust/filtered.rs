// A function for conditions that run in a probe.
pub struct Request {
    size: u64,
    level: i8,
    pair: (u8, bool),
}

#[inline(never)]
pub fn serve(request: &Request, path: &str, turn: i32) -> u64 {
    request.size ^ (path.len() as u64 + request.level as u8 as u64 + request.pair.0 as u64)
        ^ (request.pair.1 as u64 + turn as u32 as u64)
}

fn main() {
    let mut digest = 0;
    for turn in -10..10i32 {
        let request = Request {
            size: turn as u64,
            level: (turn * 12) as i8,
            pair: (turn as u8 / 2, turn % 4 == 0),
        };
        digest ^= serve(&request, ["/", "/a", "/b"][turn.rem_euclid(3) as usize], turn);
    }
    println!("digest {digest}");
}
