// Generated code, a worker, the thread pool and a child process, one after another.
const { execSync } = require('child_process');
const { pbkdf2 } = require('crypto');
const { Worker, isMainThread, parentPort } = require('worker_threads');
const { gzipSync } = require('zlib');

const fibonacci = (n) => (n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2));

if (isMainThread) {
  new Worker(process.argv[1]).on('message', (number) => {
    pbkdf2('a', 'b', 1000000, 16, 'sha256', (error, key) => {
      const packed = gzipSync(JSON.stringify([...Array(1e6).keys()]));
      console.log(number, error, key.toString('hex'), packed.length, `${execSync('echo child')}`);
    });
  });
} else {
  parentPort.postMessage(fibonacci(38));
}
