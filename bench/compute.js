// Matrix products and training steps, beside jax-js and TensorFlow.js. All must reach the same numbers.

import assert from "node:assert/strict";

import { inside, median, play } from "./lab.js";

const PEERS = { jax: "jax-js", tensorflow: "TensorFlow.js" };
const LABELS = { 512: "matmul 512", 1024: "matmul 1024", mlp: "MLP step", cnn: "CNN step", transformer: "transformer step" };
const ROUNDS = {
  gpu: { 512: 9, 1024: 4, mlp: 24, cnn: 9, transformer: 9 },
  cpu: { 512: 150, 1024: 24, mlp: 450, cnn: 15, transformer: 90 },
};

async function ours(site, { name, rounds, compute }) {
  const { events } = await play(site, "bench/scripts/workloads.py", compute, name, rounds);
  const pass = events.slice(events.findLastIndex(({ event }) => event.Started));
  const { Started: backend } = pass[0].event;
  assert.ok(compute === "gpu" ? backend.Gpu : backend === "Cpu", `the values came from ${JSON.stringify(backend)}`);
  return pass.filter(({ event }) => event.Output?.[0] === "Stdout").map(({ event, time }) => ({ value: Number(event.Output[1]), time }));
}

/** The first third is left out, since shaders and WebAssembly are compiled then. */
const roundMs = (ends) => median(ends.slice(1).map((end, at) => end.time - ends[at].time).slice(ends.length / 3));

async function* rows(site, compute, peers, only) {
  for (const [name, label] of Object.entries(LABELS).filter(([key]) => only.length === 0 || only.includes(key))) {
    const job = { name, compute, rounds: ROUNDS[compute][name] };
    const own = await ours(site, job);
    const others = {};
    for (const peer of peers) {
      const ends = await inside(site, peer, "measure", job);
      const [expected, found] = [own[3].value, ends[3].value];
      assert.ok(Math.abs(found / expected - 1) < 0.01, `${label}: ${PEERS[peer]} gives ${found}, and memgrad ${expected}`);
      others[PEERS[peer]] = roundMs(ends);
    }
    const ratio = Math.min(...Object.values(others)) / roundMs(own);
    const target = compute === "cpu" ? 0.8 : Number(name) ? 1 : 1.5;
    yield {
      what: `${compute === "cpu" ? "CPU" : "WebGPU"} ${label}`,
      figure: `${roundMs(own).toFixed(1)} ms, ${ratio.toFixed(2)}×`,
      beside: Object.entries(others).map(([peer, ms]) => `${peer} ${ms.toFixed(1)} ms`).join(", "),
      target: `${target}×`,
      met: ratio >= target,
    };
  }
}

export const gpu = (site, only) => rows(site, "gpu", ["jax", "tensorflow"], only);
export const cpu = (site, only) => rows(site, "cpu", ["jax"], only);
