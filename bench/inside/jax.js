// The workloads in jax-js, each step under one `jit`. An array is used up by an op unless `.ref` is taken.

import { defaultDevice, init, jit, lax, nn, numpy as np, tree, valueAndGrad } from "@jax-js/jax";

import { repeat } from "./turns.js";
import { layer, oneHotLabels, pattern, SHAPES } from "./workloads.js";

const tensor = (values, shape) => np.array(values, { shape });
const linear = (x, [weight, bias]) => np.matmul(x, weight.transpose()).add(bias);
const norm = (x) => nn.standardize(x, -1, { epsilon: 1e-5 });

const MODELS = {
  mlp: (x, [first, second, last]) => linear(nn.relu(linear(nn.relu(linear(x, first)), second)), last),
  cnn(x, layers) {
    for (const [weight, bias] of layers.slice(0, -1)) {
      const features = nn.relu(lax.conv(x, weight, [1, 1], "SAME").add(bias.reshape([-1, 1, 1])));
      const [batch, channels, side] = features.shape;
      x = features.reshape([batch, channels, side / 2, 2, side / 2, 2]).max([3, 5]);
    }
    return linear(x.reshape([32, -1]), layers.at(-1));
  },
  transformer(x, layers) {
    x = x.reshape([512, 64]);
    for (const [qkv, out, up, down] of [layers.slice(0, 4), layers.slice(4, 8)]) {
      const heads = np.split(linear(norm(x.ref), qkv), 3, 1).map((part) => part.reshape([8, 64, 4, 16]));
      x = x.add(linear(nn.dotProductAttention(...heads).reshape([512, 64]), out));
      x = x.ref.add(linear(nn.gelu(linear(norm(x), up), { approximate: true }), down));
    }
    return linear(x.reshape([8, 64, 64]).mean(1), layers.at(-1));
  },
};

function training(name) {
  const { input, layers } = SHAPES[name];
  const [x, y] = [tensor(pattern(input, 2), input), tensor(oneHotLabels(input[0]), [input[0], 10])];
  const loss = (weights, batch, labels) => nn.logSoftmax(MODELS[name](batch, weights)).mul(labels).sum().div(-input[0]);
  const adam = jit(([weights, means, squares], corrections, batch, labels) => {
    const [value, grads] = valueAndGrad(loss)(tree.ref(weights), batch, labels);
    const [rate, root] = np.split(corrections, 2);
    const mean = tree.map((m, g) => m.mul(0.9).add(g.ref.mul(0.1)), means, grads);
    const square = tree.map((v, g) => v.mul(0.999).add(np.square(g).mul(0.001)), squares, grads);
    const update = (w, m, v) => w.sub(m.ref.mul(rate.ref).div(np.sqrt(v.ref).div(root.ref).add(1e-8)));
    return [value, [tree.map(update, weights, mean, square), mean, square]];
  });
  const fresh = (make) => layers.map((shape) => layer(shape, make));
  const zeros = (values, shape) => tensor(values.fill(0), shape);
  let [state, step] = [[fresh(tensor), fresh(zeros), fresh(zeros)], 0];
  return async () => {
    step++;
    const [value, next] = adam(state, np.array([1e-3 / (1 - 0.9 ** step), Math.sqrt(1 - 0.999 ** step)]), x.ref, y.ref);
    state = next;
    return (await value.data())[0];
  };
}

function multiplying(side) {
  const [a, b] = [1, 2].map((scale) => tensor(pattern([side, side], scale), [side, side]));
  const multiply = jit(np.matmul);
  return async () => (await multiply(a.ref, b.ref).data())[0];
}

export async function compete({ name, compute }) {
  const device = compute === "gpu" ? "webgpu" : "wasm";
  await init(device);
  defaultDevice(device);
  return repeat(name in MODELS ? training(name) : multiplying(Number(name)));
}
