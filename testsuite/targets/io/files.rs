// Writes, copies and reads a file through Rust's runtime.
use std::io::Write;

fn main() -> std::io::Result<()> {
    let mut file = std::fs::File::create("first")?;
    for number in 0..100 {
        writeln!(file, "{number}")?;
    }
    file.sync_all()?;
    std::fs::copy("first", "second")?;
    println!("{}", std::fs::read_to_string("second")?.len());
    Ok(())
}
