// A full-size model beside FakeTensorMode, and what ten times the steps cost.

import { execFileSync } from "node:child_process";

import { path } from "../tests/browser/harness.js";
import { median, play, race, times } from "./lab.js";

const GPT2 = "tests/oracle/cases/models/big_gpt2.py";

export async function* shapes() {
  const fake = () => 1000 * Number(execFileSync(process.env.TORCH_PYTHON, ["-W", "ignore", path("bench/fake_tensors.py"), path(GPT2)], { encoding: "utf8" }));
  const run = () => {
    const started = performance.now();
    execFileSync(path("target/release/memgrad"), ["run", path(GPT2), "--compute", "shapes"], { stdio: "ignore" });
    return performance.now() - started;
  };
  const { ms, ratio, figure } = await race(5, { memgrad: async () => median(await times(7, run)), fake });
  yield { what: "GPT-2 on shapes", figure, beside: `FakeTensorMode ${ms.fake.toFixed(0)} ms`, target: "25×", met: ratio >= 25 };
}

export async function* steps(site) {
  for (const kind of ["leak", "fixed"]) {
    const short = await play(site, "bench/scripts/leak.py", "cpu", 1000, kind);
    const long = await play(site, "bench/scripts/leak.py", "cpu", 10_000, kind);
    const [before, after] = [short, long].map(({ ms }) => ms / 1000);
    const what = `10× the steps, ${kind === "leak" ? "leaking" : "not leaking"}`;
    const beside = `${before.toFixed(1)} s, then ${after.toFixed(1)} s`;
    yield { what: `${what}: time`, figure: `${(after / before).toFixed(1)}×`, beside, target: "12×", met: after <= 12 * before };
    // Graph nodes and the chart's records do grow. Values would add 272 KiB a step.
    const growth = (long.bytes - short.bytes) / 9000 / 1024;
    const sizes = `${(short.bytes / 2 ** 20).toFixed(0)} MiB, then ${(long.bytes / 2 ** 20).toFixed(0)} MiB`;
    yield { what: `${what}: real memory`, figure: `${growth.toFixed(1)} KiB a step`, beside: sizes, target: "no values", met: growth < 16 };
  }
}
