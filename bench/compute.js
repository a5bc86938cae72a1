// Matrix products and training steps, beside jax-js and TensorFlow.js. All must reach the same numbers.

import assert from "node:assert/strict";

import { enter, median, race, scriptJob } from "./lab.js";

const PEERS = { jax: "jax-js", tensorflow: "TensorFlow.js" };
const LABELS = { 512: "matmul 512", 1024: "matmul 1024", mlp: "MLP step", cnn: "CNN step", transformer: "transformer step" };
/** In one turn. */
const ROUNDS = {
  gpu: { 512: 3, 1024: 1, mlp: 7, cnn: 3, transformer: 3 },
  cpu: { 512: 15, 1024: 3, mlp: 41, cnn: 1, transformer: 7 },
};
const TURNS = 9;
/** Shaders and WebAssembly are compiled during the first rounds, and the turns that follow them. */
const FIRST_ROUNDS = 4;
const UNTIMED_TURNS = { gpu: 0, cpu: 4 };
/** A peer whose first rounds take so many times the other's is not timed further. */
const HOPELESS = 2.5;

async function row(site, compute, name, files) {
  const rounds = ROUNDS[compute][name];
  const total = FIRST_ROUNDS + (UNTIMED_TURNS[compute] + TURNS) * rounds + 1;
  const rivals = { memgrad: await enter(site, "memgrad", scriptJob(site, "bench/scripts/workloads.py", compute, name, total)) };
  const expected = (await rivals.memgrad.turn(FIRST_ROUNDS)).at(-1).value;
  const first = {};
  for (const file of files) {
    rivals[PEERS[file]] = await enter(site, file, { name, compute });
    const results = await rivals[PEERS[file]].turn(FIRST_ROUNDS);
    const found = results.at(-1).value;
    assert.ok(Math.abs(found / expected - 1) < 0.01, `${LABELS[name]}: ${PEERS[file]} gives ${found}, and memgrad ${expected}`);
    first[PEERS[file]] = Math.min(...results.map(({ ms }) => ms));
  }
  const close = Object.keys(first).filter((peer) => first[peer] < HOPELESS * Math.min(...Object.values(first)));
  const timer = (rival) => async () => median((await rivals[rival].turn(rounds)).map(({ ms }) => ms));
  const timers = Object.fromEntries(["memgrad", ...close].map((rival) => [rival, timer(rival)]));
  if (UNTIMED_TURNS[compute]) await race(UNTIMED_TURNS[compute], timers);
  const { ms, ratio, figure } = await race(TURNS, timers);
  await Promise.all(Object.values(rivals).map((rival) => rival.leave()));
  const target = compute === "cpu" || Number(name) ? 1 : 2;
  return {
    what: `${compute === "cpu" ? "CPU" : "WebGPU"} ${LABELS[name]}`,
    figure,
    beside: Object.keys(first).map((peer) => `${peer} ${(ms[peer] ?? first[peer]).toFixed(1)} ms`).join(", "),
    target: `${target}×`,
    met: ratio >= target,
  };
}

async function* rows(site, compute, files, only) {
  for (const name of Object.keys(LABELS).filter((key) => only.length === 0 || only.includes(key))) yield await row(site, compute, name, files);
}

export const gpu = (site, only) => rows(site, "gpu", ["jax", "tensorflow"], only);
export const cpu = (site, only) => rows(site, "cpu", ["jax"], only);
