// A rival's side of `enter` in bench/lab.js. A running script can't await, so a synchronous request stops it between turns.

/** Waits for the first turn, and gives the function to call with the result of each round. */
export function takeTurns() {
  let [results, rounds, started] = [[], 0, 0];
  function handOver() {
    const request = new XMLHttpRequest();
    request.open("POST", "turn", false);
    request.send(JSON.stringify(results));
    [results, rounds, started] = [[], Number(request.responseText), performance.now()];
  }
  handOver();
  return (value) => {
    const now = performance.now();
    results.push({ value, ms: now - started });
    started = now;
    if (results.length === rounds) handOver();
  };
}

/** Takes turns until the tab is closed. */
export async function repeat(round) {
  for (const report = takeTurns(); ; ) report(await round());
}
