// The workloads in TensorFlow.js on WebGPU, with weights rearranged beforehand into the layouts that it prefers.

// oxlint-disable-next-line import/no-unassigned-import
import "@tensorflow/tfjs-backend-webgpu";
import * as tf from "@tensorflow/tfjs-core";
// oxlint-disable-next-line import/no-unassigned-import
import "@tensorflow/tfjs-core/dist/register_all_gradients";

import { repeat } from "./turns.js";
import { layer, oneHotLabels, pattern, SHAPES } from "./workloads.js";

const linear = (a, [b, bias], activation) => tf.fused.matMul({ a, b, bias, activation });
const gelu = (x) => tf.mul(tf.mul(x, 0.5), tf.add(tf.tanh(tf.mul(tf.add(x, tf.mul(tf.mul(tf.square(x), x), 0.044715)), 0.7978846)), 1));

function norm(x) {
  const { mean, variance } = tf.moments(x, 1, true);
  return tf.mul(tf.sub(x, mean), tf.rsqrt(tf.add(variance, 1e-5)));
}

const MODELS = {
  mlp: (x, [first, second, last]) => linear(linear(linear(x, first, "relu"), second, "relu"), last),
  cnn(x, layers) {
    for (const [filter, bias] of layers.slice(0, -1)) {
      x = tf.maxPool(tf.fused.conv2d({ x, filter, bias, strides: 1, pad: "same", activation: "relu" }), 2, 2, "valid");
    }
    return linear(tf.reshape(tf.transpose(x, [0, 3, 1, 2]), [32, -1]), layers.at(-1));
  },
  transformer(x, layers) {
    const swap = (part, shape) => tf.transpose(tf.reshape(part, shape), [0, 2, 1, 3]);
    x = tf.reshape(x, [512, 64]);
    for (const [qkv, out, up, down] of [layers.slice(0, 4), layers.slice(4, 8)]) {
      const [q, k, v] = tf.split(linear(norm(x), qkv), 3, 1).map((part) => swap(part, [8, 64, 4, 16]));
      const mixed = tf.matMul(tf.softmax(tf.mul(tf.matMul(q, k, false, true), 0.25)), v);
      x = tf.add(x, linear(tf.reshape(swap(mixed, [8, 4, 64, 16]), [512, 64]), out));
      x = tf.add(x, linear(gelu(linear(norm(x), up)), down));
    }
    return linear(tf.mean(tf.reshape(x, [8, 64, 64]), 1), layers.at(-1));
  },
};

const WEIGHT_ORDERS = { 1: [0], 2: [1, 0], 4: [2, 3, 1, 0] };

async function firstOf(result) {
  const [first] = await result.data();
  result.dispose();
  return first;
}

function training(name) {
  const { input, layers } = SHAPES[name];
  const weights = layers.map((sizes) => layer(sizes, (values, shape) => tf.variable(tf.transpose(tf.tensor(values, shape), WEIGHT_ORDERS[shape.length]))));
  const given = tf.tensor(pattern(input, 2), input);
  const x = input.length === 4 ? tf.transpose(given, [0, 2, 3, 1]) : given;
  const y = tf.tensor(oneHotLabels(input[0]), [input[0], 10]);
  const optimizer = tf.train.adam(1e-3, 0.9, 0.999, 1e-8);
  return () => firstOf(optimizer.minimize(() => tf.losses.softmaxCrossEntropy(y, MODELS[name](x, weights)), true));
}

function multiplying(side) {
  const [a, b] = [1, 2].map((scale) => tf.tensor(pattern([side, side], scale), [side, side]));
  return () => firstOf(tf.matMul(a, b));
}

export async function compete({ name }) {
  if (!(await tf.setBackend("webgpu"))) throw new Error("TensorFlow.js found no WebGPU");
  return repeat(name in MODELS ? training(name) : multiplying(Number(name)));
}
