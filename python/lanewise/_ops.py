"""Written by tools/generate_ops.py from the op table."""

# ruff: noqa: RUF022

from lanewise._formula.decorator import op
from lanewise._trace import ops

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "addcdiv",
    "addcmul",
    "airy_ai",
    "angle",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bessel_j0",
    "bessel_j1",
    "bessel_y0",
    "bessel_y1",
    "beta",
    "binary_cross_entropy",
    "binary_cross_entropy_backward",
    "binary_cross_entropy_with_logits",
    "bitwise_and",
    "bitwise_count",
    "bitwise_left_shift",
    "bitwise_not",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "cbrt",
    "ceil",
    "celu",
    "chebyshev_polynomial_t",
    "chebyshev_polynomial_u",
    "chebyshev_polynomial_v",
    "chebyshev_polynomial_w",
    "clamp",
    "complex",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "deg2rad",
    "digamma",
    "div",
    "divmod",
    "elu",
    "elu_backward",
    "entr",
    "eq",
    "erf",
    "erfc",
    "erfcinv",
    "erfcx",
    "erfinv",
    "exp",
    "exp2",
    "expm1",
    "fabs",
    "fake_quantize_per_tensor_affine",
    "fill",
    "float_power",
    "floor",
    "floor_divide",
    "fma",
    "fmax",
    "fmin",
    "fmod",
    "frac",
    "frexp",
    "gamma",
    "gaussian_nll_loss",
    "gcd",
    "ge",
    "gelu",
    "gelu_and_mul",
    "gelu_and_mul_backward",
    "gelu_backward",
    "glu",
    "glu_backward",
    "gt",
    "hardshrink",
    "hardshrink_backward",
    "hardsigmoid",
    "hardsigmoid_backward",
    "hardswish",
    "hardswish_backward",
    "hardtanh",
    "hardtanh_backward",
    "heaviside",
    "hermite_polynomial_h",
    "hermite_polynomial_he",
    "hinge_embedding_loss",
    "huber_loss",
    "huber_loss_backward",
    "hypot",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "igamma",
    "igammac",
    "imag",
    "isclose",
    "isfinite",
    "isinf",
    "isnan",
    "isneginf",
    "isposinf",
    "isreal",
    "kl_div",
    "l1_loss",
    "laguerre_polynomial_l",
    "lcm",
    "ldexp",
    "le",
    "leaky_relu",
    "leaky_relu_backward",
    "legendre_polynomial_p",
    "lerp",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "log_ndtr",
    "log_sigmoid_backward",
    "logaddexp",
    "logaddexp2",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logit",
    "logit_backward",
    "logsigmoid",
    "lt",
    "margin_ranking_loss",
    "masked_fill",
    "maximum",
    "minimum",
    "mish",
    "mish_backward",
    "modf",
    "modified_bessel_k0",
    "modified_bessel_k1",
    "mse_loss",
    "mse_loss_backward",
    "mul",
    "multigammaln",
    "nan_to_num",
    "native_dropout_backward",
    "ndtr",
    "ndtri",
    "ne",
    "neg",
    "nextafter",
    "poisson_nll_loss",
    "polar",
    "polygamma",
    "positive",
    "pow",
    "prelu",
    "prelu_backward",
    "rad2deg",
    "real",
    "reciprocal",
    "relu",
    "relu6",
    "remainder",
    "rint",
    "round",
    "rrelu",
    "rsqrt",
    "rsub",
    "scaled_modified_bessel_k0",
    "scaled_modified_bessel_k1",
    "selu",
    "shifted_chebyshev_polynomial_t",
    "shifted_chebyshev_polynomial_u",
    "shifted_chebyshev_polynomial_v",
    "shifted_chebyshev_polynomial_w",
    "sigmoid",
    "sigmoid_backward",
    "sign",
    "signbit",
    "silu",
    "silu_and_mul",
    "silu_and_mul_backward",
    "silu_and_mul_with_clamp",
    "silu_and_mul_with_clamp_backward",
    "silu_backward",
    "sin",
    "sinc",
    "sinh",
    "smooth_l1_loss",
    "smooth_l1_loss_backward",
    "soft_margin_loss",
    "soft_margin_loss_backward",
    "softplus",
    "softplus_backward",
    "softshrink",
    "softshrink_backward",
    "softsign",
    "spacing",
    "spherical_bessel_j0",
    "sqrt",
    "square",
    "sub",
    "tan",
    "tanh",
    "tanh_backward",
    "tanhshrink",
    "threshold",
    "threshold_backward",
    "trunc",
    "where",
    "xlog1py",
    "xlogy",
    "zeta",
]

abs = op(ops.abs)
acos = op(ops.acos)
acosh = op(ops.acosh)
add = op(ops.add)
addcdiv = op(ops.addcdiv)
addcmul = op(ops.addcmul)
airy_ai = op(ops.airy_ai)
angle = op(ops.angle)
asin = op(ops.asin)
asinh = op(ops.asinh)
atan = op(ops.atan)
atan2 = op(ops.atan2)
atanh = op(ops.atanh)
bessel_j0 = op(ops.bessel_j0)
bessel_j1 = op(ops.bessel_j1)
bessel_y0 = op(ops.bessel_y0)
bessel_y1 = op(ops.bessel_y1)
beta = op(ops.beta)
binary_cross_entropy = op(ops.binary_cross_entropy)
binary_cross_entropy_backward = op(ops.binary_cross_entropy_backward)
binary_cross_entropy_with_logits = op(ops.binary_cross_entropy_with_logits)
bitwise_and = op(ops.bitwise_and)
bitwise_count = op(ops.bitwise_count)
bitwise_left_shift = op(ops.bitwise_left_shift)
bitwise_not = op(ops.bitwise_not)
bitwise_or = op(ops.bitwise_or)
bitwise_right_shift = op(ops.bitwise_right_shift)
bitwise_xor = op(ops.bitwise_xor)
cbrt = op(ops.cbrt)
ceil = op(ops.ceil)
celu = op(ops.celu)
chebyshev_polynomial_t = op(ops.chebyshev_polynomial_t)
chebyshev_polynomial_u = op(ops.chebyshev_polynomial_u)
chebyshev_polynomial_v = op(ops.chebyshev_polynomial_v)
chebyshev_polynomial_w = op(ops.chebyshev_polynomial_w)
clamp = op(ops.clamp)
complex = op(ops.complex)
conj = op(ops.conj)
copysign = op(ops.copysign)
cos = op(ops.cos)
cosh = op(ops.cosh)
deg2rad = op(ops.deg2rad)
digamma = op(ops.digamma)
div = op(ops.div)
divmod = op(ops.divmod)
elu = op(ops.elu)
elu_backward = op(ops.elu_backward)
entr = op(ops.entr)
eq = op(ops.eq)
erf = op(ops.erf)
erfc = op(ops.erfc)
erfcinv = op(ops.erfcinv)
erfcx = op(ops.erfcx)
erfinv = op(ops.erfinv)
exp = op(ops.exp)
exp2 = op(ops.exp2)
expm1 = op(ops.expm1)
fabs = op(ops.fabs)
fake_quantize_per_tensor_affine = op(ops.fake_quantize_per_tensor_affine)
fill = op(ops.fill)
float_power = op(ops.float_power)
floor = op(ops.floor)
floor_divide = op(ops.floor_divide)
fma = op(ops.fma)
fmax = op(ops.fmax)
fmin = op(ops.fmin)
fmod = op(ops.fmod)
frac = op(ops.frac)
frexp = op(ops.frexp)
gamma = op(ops.gamma)
gaussian_nll_loss = op(ops.gaussian_nll_loss)
gcd = op(ops.gcd)
ge = op(ops.ge)
gelu = op(ops.gelu)
gelu_and_mul = op(ops.gelu_and_mul)
gelu_and_mul_backward = op(ops.gelu_and_mul_backward)
gelu_backward = op(ops.gelu_backward)
glu = op(ops.glu)
glu_backward = op(ops.glu_backward)
gt = op(ops.gt)
hardshrink = op(ops.hardshrink)
hardshrink_backward = op(ops.hardshrink_backward)
hardsigmoid = op(ops.hardsigmoid)
hardsigmoid_backward = op(ops.hardsigmoid_backward)
hardswish = op(ops.hardswish)
hardswish_backward = op(ops.hardswish_backward)
hardtanh = op(ops.hardtanh)
hardtanh_backward = op(ops.hardtanh_backward)
heaviside = op(ops.heaviside)
hermite_polynomial_h = op(ops.hermite_polynomial_h)
hermite_polynomial_he = op(ops.hermite_polynomial_he)
hinge_embedding_loss = op(ops.hinge_embedding_loss)
huber_loss = op(ops.huber_loss)
huber_loss_backward = op(ops.huber_loss_backward)
hypot = op(ops.hypot)
i0 = op(ops.i0)
i0e = op(ops.i0e)
i1 = op(ops.i1)
i1e = op(ops.i1e)
igamma = op(ops.igamma)
igammac = op(ops.igammac)
imag = op(ops.imag)
isclose = op(ops.isclose)
isfinite = op(ops.isfinite)
isinf = op(ops.isinf)
isnan = op(ops.isnan)
isneginf = op(ops.isneginf)
isposinf = op(ops.isposinf)
isreal = op(ops.isreal)
kl_div = op(ops.kl_div)
l1_loss = op(ops.l1_loss)
laguerre_polynomial_l = op(ops.laguerre_polynomial_l)
lcm = op(ops.lcm)
ldexp = op(ops.ldexp)
le = op(ops.le)
leaky_relu = op(ops.leaky_relu)
leaky_relu_backward = op(ops.leaky_relu_backward)
legendre_polynomial_p = op(ops.legendre_polynomial_p)
lerp = op(ops.lerp)
lgamma = op(ops.lgamma)
log = op(ops.log)
log10 = op(ops.log10)
log1p = op(ops.log1p)
log2 = op(ops.log2)
log_ndtr = op(ops.log_ndtr)
log_sigmoid_backward = op(ops.log_sigmoid_backward)
logaddexp = op(ops.logaddexp)
logaddexp2 = op(ops.logaddexp2)
logical_and = op(ops.logical_and)
logical_not = op(ops.logical_not)
logical_or = op(ops.logical_or)
logical_xor = op(ops.logical_xor)
logit = op(ops.logit)
logit_backward = op(ops.logit_backward)
logsigmoid = op(ops.logsigmoid)
lt = op(ops.lt)
margin_ranking_loss = op(ops.margin_ranking_loss)
masked_fill = op(ops.masked_fill)
maximum = op(ops.maximum)
minimum = op(ops.minimum)
mish = op(ops.mish)
mish_backward = op(ops.mish_backward)
modf = op(ops.modf)
modified_bessel_k0 = op(ops.modified_bessel_k0)
modified_bessel_k1 = op(ops.modified_bessel_k1)
mse_loss = op(ops.mse_loss)
mse_loss_backward = op(ops.mse_loss_backward)
mul = op(ops.mul)
multigammaln = op(ops.multigammaln)
nan_to_num = op(ops.nan_to_num)
native_dropout_backward = op(ops.native_dropout_backward)
ndtr = op(ops.ndtr)
ndtri = op(ops.ndtri)
ne = op(ops.ne)
neg = op(ops.neg)
nextafter = op(ops.nextafter)
poisson_nll_loss = op(ops.poisson_nll_loss)
polar = op(ops.polar)
polygamma = op(ops.polygamma)
positive = op(ops.positive)
pow = op(ops.pow)
prelu = op(ops.prelu)
prelu_backward = op(ops.prelu_backward)
rad2deg = op(ops.rad2deg)
real = op(ops.real)
reciprocal = op(ops.reciprocal)
relu = op(ops.relu)
relu6 = op(ops.relu6)
remainder = op(ops.remainder)
rint = op(ops.rint)
round = op(ops.round)
rrelu = op(ops.rrelu)
rsqrt = op(ops.rsqrt)
rsub = op(ops.rsub)
scaled_modified_bessel_k0 = op(ops.scaled_modified_bessel_k0)
scaled_modified_bessel_k1 = op(ops.scaled_modified_bessel_k1)
selu = op(ops.selu)
shifted_chebyshev_polynomial_t = op(ops.shifted_chebyshev_polynomial_t)
shifted_chebyshev_polynomial_u = op(ops.shifted_chebyshev_polynomial_u)
shifted_chebyshev_polynomial_v = op(ops.shifted_chebyshev_polynomial_v)
shifted_chebyshev_polynomial_w = op(ops.shifted_chebyshev_polynomial_w)
sigmoid = op(ops.sigmoid)
sigmoid_backward = op(ops.sigmoid_backward)
sign = op(ops.sign)
signbit = op(ops.signbit)
silu = op(ops.silu)
silu_and_mul = op(ops.silu_and_mul)
silu_and_mul_backward = op(ops.silu_and_mul_backward)
silu_and_mul_with_clamp = op(ops.silu_and_mul_with_clamp)
silu_and_mul_with_clamp_backward = op(ops.silu_and_mul_with_clamp_backward)
silu_backward = op(ops.silu_backward)
sin = op(ops.sin)
sinc = op(ops.sinc)
sinh = op(ops.sinh)
smooth_l1_loss = op(ops.smooth_l1_loss)
smooth_l1_loss_backward = op(ops.smooth_l1_loss_backward)
soft_margin_loss = op(ops.soft_margin_loss)
soft_margin_loss_backward = op(ops.soft_margin_loss_backward)
softplus = op(ops.softplus)
softplus_backward = op(ops.softplus_backward)
softshrink = op(ops.softshrink)
softshrink_backward = op(ops.softshrink_backward)
softsign = op(ops.softsign)
spacing = op(ops.spacing)
spherical_bessel_j0 = op(ops.spherical_bessel_j0)
sqrt = op(ops.sqrt)
square = op(ops.square)
sub = op(ops.sub)
tan = op(ops.tan)
tanh = op(ops.tanh)
tanh_backward = op(ops.tanh_backward)
tanhshrink = op(ops.tanhshrink)
threshold = op(ops.threshold)
threshold_backward = op(ops.threshold_backward)
trunc = op(ops.trunc)
where = op(ops.where)
xlog1py = op(ops.xlog1py)
xlogy = op(ops.xlogy)
zeta = op(ops.zeta)
