// Spends its time in generated code and in the built-ins that this calls.
function compare(left, right) { return left - right; }

function shuffleAndSort() {
    const numbers = Array.from({ length: 5000 }, Math.random);
    return numbers.sort(compare).map(String).filter((text) => /9.1/.test(text)).length;
}

function spin() {
    const start = process.cpuUsage().user;
    while (process.cpuUsage().user - start < 300000) shuffleAndSort();
}

spin();
if (process.argv[2] === "again") {
    console.log("warm");
    require("fs").readSync(0, Buffer.alloc(1));
    spin();
}
