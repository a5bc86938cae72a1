//! Values: the arithmetic behind tensors, on the CPU or in compute shaders. It knows nothing of modelled memory.
