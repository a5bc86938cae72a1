// The inputs and first weights of bench/scripts/workloads.py, in PyTorch's layouts.

const product = (shape) => shape.reduce((count, size) => count * size, 1);

export const pattern = (shape, scale) => Float32Array.from({ length: product(shape) }, (_, at) => ((((at % 1013) * 828) % 1013) / 1013 - 0.5) * scale);

/** A weight and its bias, each made by `tensor` from numbers and a shape. */
export function layer(shape, tensor) {
  return [tensor(pattern(shape, 2 / Math.sqrt(product(shape.slice(1)))), shape), tensor(pattern([shape[0]], 0.1), [shape[0]])];
}

export const oneHotLabels = (batch) => Float32Array.from({ length: batch * 10 }, (_, at) => Number(at % 10 === Math.floor(at / 10) % 10));

const BLOCK = [[192, 64], [64, 64], [256, 64], [64, 256]];

export const SHAPES = {
  mlp: { input: [64, 784], layers: [[256, 784], [256, 256], [10, 256]] },
  cnn: { input: [32, 1, 28, 28], layers: [[16, 1, 3, 3], [32, 16, 3, 3], [10, 1568]] },
  transformer: { input: [8, 64, 64], layers: [...BLOCK, ...BLOCK, [10, 64]] },
};
