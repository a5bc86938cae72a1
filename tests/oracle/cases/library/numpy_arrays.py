
import numpy as np

a = np.arange(12).reshape(3, 4)
f = np.array([[0.5, -1.25, 3.0], [10.0, 2.5, 1 / 3]], dtype=np.float32)
u = np.array([1, 200, 255], dtype=np.uint8)


def show(*expressions):
    for text in expressions:
        try:
            print(text, "->", repr(eval(text)))
        except Exception as error:
            print(text, "raises", "TypeError" if isinstance(error, TypeError) else type(error).__name__)


# Making and printing.
show("a", "f", "u", "str(f)", "np.array([1, 2.5])", "np.array([True, False])", "np.array([])", "np.array(3.5)")
show("np.zeros((2, 2, 2), int)", "np.ones(3, 'float32')", "np.full(2, 7)", "np.eye(2, 3, 1)", "np.zeros((0, 3))")
show("np.linspace(0, 1, 7)", "np.linspace(0, 1, 4, endpoint=False)", "np.arange(0, 1, 0.3)", "np.arange(5, 0, -2)")
show("np.arange(2000)", "np.arange(30) * 1.5", "np.array([1e-5, 1.5, 200])", "np.array([np.nan, 1, -np.inf])")
show("np.array([[1, 2], [3]])", "np.array([a[0], a[1]])", "np.array(range(3))", "np.array([np.float32(1), 2])")
show("np.array2string(f, precision=2, separator=',')", "np.array2string(f[0, 0], precision=3, floatmode='fixed')")
# Promotion.
show("a / 2", "a // 5", "a % 5", "a**2", "2**a[0]", "f * 2", "(f * np.float64(2)).dtype", "(f + a[:2, :3]).dtype")
show("u + 100", "u / 255", "u * 0.5", "u + 300", "u > 300", "(u + np.int8(1)).dtype", "np.sqrt(a[0])", "-f", "1 - f")
show("a + np.ones(3)", "a @ a.T", "(a > 3) & (a < 6)", "~(a[0] > 1)", "a[0] + [1, 2, 3, 4]", "a.__iadd__(0.5)")
# Scalars.
show("a[1, 2]", "f[1, 2]", "str(f[1, 2])", "f[0, 0] * 3", "a[0, 1] / 0", "a[0, 1] / 4", "a[0, 2] ** 0.5", "~(a[0, 1] > 0)")
show("f'{f.mean():.3f} {a.sum()} {a.max():3d}'", "round(f[1, 2], 2)", "int(np.ceil(7 / 2))", "[0] * a[0, 2]")
show("np.float32(0.1)", "np.int64(3.9)", "np.float32([1, 2])", "a.sum().item()", "f.max().astype(int)", "np.log(2)")
show("isinstance(a.mean(), float)", "isinstance(a[0, 0], np.integer)", "np.issubdtype(f.dtype, np.floating)")
show("f.dtype == np.float32", "f.dtype == 'float64'", "a.dtype", "{3: 'x'}[a[0, 3]]", "u[1] + u[1]", "bool(a)")
show("np.finfo(np.float32).eps.item()", "np.iinfo(np.int16).max", "np.float32(3e38) * 10")
# Subscripts.
show("a[::-1]", "a[:, ::-2]", "a[..., 2:0:-1]", "a[[0, 2]]", "a[[0, 2], [1, 3]]", "a[a % 5 == 0]", "a[:, None, 0]")
show("a[0][u[:1]]", "a.reshape(2, 2, 3)[0, :, [0, 1, 2]]", "a[[]]", "a[5]", "a[f]", "list(a[0])", "3 in a")
b = a.copy()
b[b > 8] = -1
b[0] = [9, 8, 7, 6]
b[1, ::-1] = np.arange(4) + 0.5
view = b.T[1]
view *= 10
show("b", "np.may_share_memory(b, view)", "np.may_share_memory(b, b.flatten())")
# Reductions.
show("a.sum(0)", "a.sum(axis=1, keepdims=True)", "a.mean()", "f.std(1)", "np.var([1, 2, 4], ddof=1)", "np.mean([])")
show("np.prod((3, 28, 28))", "a.argmax()", "np.argmin(f, axis=1)", "np.max([1, 5.5])", "np.max([])", "(a > 3).mean()")
show("np.median(a)", "np.percentile(a, [10, 90], axis=1)", "np.average([1, 2], weights=[3, 1])", "np.cumsum(u[:2] * 1.0)")
show("np.any(a > 10)", "np.all(a, axis=0)", "np.argsort(f[0])[::-1]", "np.sort(f)", "np.bincount([0, 2, 2])")
show("np.unique([3, 1, 3, 2], True, True, True)", "np.where(a[0] > 1)", "np.where(f > 1, f, 0)", "np.isin(a[0], [1, 3])")
show("np.linalg.norm(f, axis=1)", "np.interp([0.5, 9], [0, 1, 2], [0, 10, 0])", "np.searchsorted([1, 3, 5], 4)")
show("np.convolve(a[1], np.ones(2) / 2, 'valid')", "np.convolve(a[1], [1, 2], 'same')", "np.nanmean([1, np.nan])")
show("np.clip(f, 0, 1)", "np.round(f, 1)", "np.maximum(f, 0)", "np.allclose(f, f + 1e-9)", "np.dot(a[0], a[1])")
show("np.arctan2([1, -1], [-1, 0])", "np.nan_to_num([np.nan, 1])", "np.outer([1, 2], [3, 4])", "np.diff(a[0] ** 2)")
# Rearranging.
show("np.concatenate([a[0], f[0]])", "np.stack([u, u], axis=-1)", "np.vstack([u, u])", "np.hstack([u, u])")
show("np.append(np.array([]), 2)", "np.array_split(np.arange(5), 2)", "np.split(a, [1], axis=1)", "a.reshape(5, -1)")
show("np.transpose(np.ones((1, 2, 3)), (1, 2, 0)).shape", "np.expand_dims(a, (0, -1)).shape", "a[None].squeeze().shape")
show("np.tile(u, (2, 1))", "np.repeat(u, 2)", "np.flip(a, 1)", "np.roll(u, 1)", "np.triu(np.ones((2, 2)), k=1)")
show("np.pad(u, (1, 2))", "np.pad(u, 2, 'reflect')", "np.delete(a, 1, 0)", "np.meshgrid([1, 2], [3, 4, 5])")
show("copy.deepcopy(u)", "pickle.loads(pickle.dumps([u, f.max()]))", "a.astype(np.float32).nbytes", "f.tolist()[0]")
show("np.setdiff1d([5, 1, 3, 1, 8], [3, 4])", "np.setdiff1d([5, 1, 3], [3], assume_unique=True)")
# Random numbers.
np.random.seed(7)
show("np.random.rand(3)", "np.random.randn(3)", "np.random.randn()", "np.random.randint(10)", "np.random.random()")
show("np.random.randint(5, 1000, (2, 3))", "np.random.permutation(6)", "np.random.normal(1, 2, 2)")
show("np.random.uniform(-1, 1, size=2)", "np.random.choice(9, 4, replace=False)", "np.random.choice([5, 6, 7], 4)")
show("np.random.choice(3, 5, p=[0.1, 0.2, 0.7])", "np.random.choice(4)", "np.random.RandomState(1).rand(2)")
order = list(range(8))
np.random.shuffle(order)
np.random.shuffle(b)
show("order", "b", "np.random.randn(5000).shape", "np.random.randint(0, 2**40, 2)", "np.random.exponential(2, 2)")
rng = np.random.default_rng(0)
show("rng.integers(3, 4, 2)", "rng.standard_normal((2, 3), dtype=np.float32).dtype", "sorted(rng.permutation(3).tolist())")
