// Written by tools/fit_polynomials.py. Coefficients stand lowest first. Each error is
// the fit's alone, relative to the function, in units of 2^-24 or 2^-53.
#pragma once

#include <array>
#include <cstdint>

namespace lanewise::ops::coefficients {
// clang-format off

// Each is the nearest float64, and then what that leaves.
inline constexpr std::array kHalfPi{0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
inline constexpr std::array kLn2{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
inline constexpr std::array kLog2OfE{0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56};
inline constexpr std::array kLog10OfE{0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};
inline constexpr std::array kLog10Of2{0x1.34413509f79ffp-2, -0x1.9dc1da994fd21p-59};
inline constexpr std::array kTwoThirds{0x1.5555555555555p-1, 0x1.5555555555555p-55};

// The pivot, n0, d0, d1 and d2 of the tails in error_function.cpp.
inline constexpr std::array kErfcForm{2.0, 1.1875, 1.1875, 2.203125, 1.75};
inline constexpr std::array kNdtrForm{2.75, 2.15625, 4.3125, 5.234375, 2.5};

// The bits of 2 / pi, from 64 before its point.
inline constexpr std::array<std::uint64_t, 20> kTwoOverPiBits{
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};

// sin(x) = x + x^3 P(x^2), for |x| <= 0.83.
inline constexpr std::array kSin32{  // error 0.10
    -0x1.55553ep-3, 0x1.110486p-7, -0x1.9862b2p-13,
};
inline constexpr std::array kSin64{  // error 0.07
    -0x1.555555555553cp-3, 0x1.111111110e4eap-7, -0x1.a01a0199add3fp-13,
    0x1.71de3372af38p-19, -0x1.ae5cdc7453ff6p-26, 0x1.5d241c849c773p-33,
};

// tan(x) = x + x^3 P(x^2), for |x| <= 0.83.
inline constexpr std::array kTan32{  // error 0.06
    0x1.555572p-2, 0x1.1108eep-3, 0x1.bba7a6p-5,
    0x1.54b53p-6, 0x1.8b2ba4p-7, -0x1.726ab4p-10,
    0x1.4dd074p-8,
};
inline constexpr std::array kTan64{  // error 0.06
    0x1.555555555558fp-2, 0x1.111111110cde1p-3, 0x1.ba1ba1bd88dbap-5,
    0x1.664f47cdbbb2dp-6, 0x1.226e4b8d7eb54p-7, 0x1.d6d049888ac3dp-9,
    0x1.7dd498a870dc2p-10, 0x1.33726c7612238p-11, 0x1.084185277ff33p-12,
    0x1.0ab35ace9cc49p-14, 0x1.aa3c9de9921ebp-14, -0x1.184eaea7c3b3p-14,
    0x1.54b10b48bf61fp-14, -0x1.4c10ad4185802p-15, 0x1.b5550f37e5f7p-17,
};

// asin(x) = x + x^3 P(x^2), for |x| <= 0.5.
inline constexpr std::array kAsin32{  // error 0.08
    0x1.5555c8p-3, 0x1.330204p-4, 0x1.747bbap-5,
    0x1.8c3e28p-6, 0x1.595c92p-5,
};
inline constexpr std::array kAsin64{  // error 0.13
    0x1.555555555539p-3, 0x1.333333336e831p-4, 0x1.6db6db427834dp-5,
    0x1.f1c72c39d18ccp-6, 0x1.6e89f4291bb01p-6, 0x1.1c6be32517cb2p-6,
    0x1.c6fda1ccc88bp-7, 0x1.8ec3db42f989p-7, 0x1.abc770e0ee1c5p-8,
    0x1.3ffa53d2e999bp-6, -0x1.09dc653b91d19p-6, 0x1.0570b306ca43ap-5,
};

// atan(x) = x + x^3 P(x^2), for |x| <= 1.
inline constexpr std::array kAtan32{  // error 0.10
    -0x1.55553ep-2, 0x1.9991e4p-3, -0x1.242086p-3,
    0x1.c08c4ep-4, -0x1.58091cp-4, 0x1.da29fap-5,
    -0x1.fd7d9cp-6, 0x1.6423aep-7, -0x1.d3563ap-10,
};
inline constexpr std::array kAtan64{  // error 0.13
    -0x1.5555555555526p-2, 0x1.99999999955b2p-3, -0x1.249249237f4fdp-3,
    0x1.c71c717fcdc65p-4, -0x1.745d11ae5ae3ap-4, 0x1.3b1366992b375p-4,
    -0x1.110e5120402dcp-4, 0x1.e1bba62ab16f2p-5, -0x1.ae5e71d76e586p-5,
    0x1.82dad5305cfp-5, -0x1.59a3fa5c0744ep-5, 0x1.2c2e55cd8c98ap-5,
    -0x1.e9f9ff438e85dp-6, 0x1.683cc06fb629ap-6, -0x1.c78fcac11729dp-7,
    0x1.d7b936ab46678p-8, -0x1.7a39bb92d0ca4p-9, 0x1.b3fb107286598p-11,
    -0x1.3f369a8dcbb44p-13, 0x1.bbee358358c03p-17,
};

// sinh(x) = x + x^3 P(x^2), for |x| <= 1.
inline constexpr std::array kSinh32{  // error 0.01
    0x1.555556p-3, 0x1.1110ep-7, 0x1.a022bcp-13,
    0x1.756c1ep-19,
};
inline constexpr std::array kSinh64{  // error 0.00
    0x1.5555555555556p-3, 0x1.111111111101ep-7, 0x1.a01a01a037268p-13,
    0x1.71de3a3b06dbep-19, 0x1.ae646ff4e4a27p-26, 0x1.6116f4b4f6099p-33,
    0x1.b5c88f5dd557dp-41,
};

// tanh(x) = x + x^3 P(x^2), for |x| <= 0.5505.
inline constexpr std::array kTanh32{  // error 0.62
    -0x1.55545p-2, 0x1.10ceap-3, -0x1.af73eep-5,
    0x1.0d2daep-6,
};
inline constexpr std::array kTanh64{  // error 0.18
    -0x1.555555555549ap-2, 0x1.1111111102559p-3, -0x1.ba1ba1ad3eeedp-5,
    0x1.664f45b96423ep-6, -0x1.226ddc489dffep-7, 0x1.d6c5fd4bbf801p-9,
    -0x1.7cf27a832b039p-10, 0x1.2f9afa47d5a25p-11, -0x1.b8d7db11ac612p-13,
    0x1.ab75ba71b5a45p-15,
};

// cos(x) = 1 + x^2 P(x^2), for |x| <= 0.83.
inline constexpr std::array kCos32{  // error 0.00
    -0x1p-1, 0x1.555546p-5, -0x1.6c09cp-10,
    0x1.993bcep-16,
};
inline constexpr std::array kCos64{  // error 0.00
    -0x1p-1, 0x1.555555555554p-5, -0x1.6c16c16c1392cp-10,
    0x1.a01a019a682e4p-16, -0x1.27e4f672619ccp-22, 0x1.1ee8e0fa12f74p-29,
    -0x1.8f296941a100fp-37,
};

// 2^r = 1 + r P(r), for |r| <= 1 / 2.
inline constexpr std::array kTwoTo32{  // error 0.05
    0x1.62e43p-1, 0x1.ebfbdcp-3, 0x1.c6af7cp-5,
    0x1.3b2dep-7, 0x1.5f082ep-10, 0x1.416b6p-13,
};
inline constexpr std::array kTwoTo64{  // error 0.04
    0x1.62e42fefa39efp-1, 0x1.ebfbdff82c59cp-3, 0x1.c6b08d704a0d4p-5,
    0x1.3b2ab6fba11f5p-7, 0x1.5d87fe78b3ba8p-10, 0x1.4309130c01211p-13,
    0x1.ffcbfbf8c13edp-17, 0x1.62bfcdde89286p-20, 0x1.b5260daf53743p-24,
    0x1.e611a0075901bp-28, 0x1.e80ecd2037625p-32,
};

// expm1(r) = r + r^2 P(r), for |r| <= ln(2) / 2.
inline constexpr std::array kExpLessOne32{  // error 0.01
    0x1p-1, 0x1.555554p-3, 0x1.5554f8p-5,
    0x1.1112d6p-7, 0x1.6d3a5ap-10, 0x1.9e7828p-13,
};
inline constexpr std::array kExpLessOne64{  // error 0.00
    0x1p-1, 0x1.5555555555559p-3, 0x1.5555555555558p-5,
    0x1.111111110f713p-7, 0x1.6c16c16c174bcp-10, 0x1.a01a01af9e7f7p-13,
    0x1.a01a0199c170fp-16, 0x1.71ddf922f2c6bp-19, 0x1.27e5029e3b618p-22,
    0x1.af5d4609ce55dp-26, 0x1.1f2a38ae7f349p-29,
};

// cbrt(m) = P(m), for m in [1 / 2, 1], as the start of Newton's method.
inline constexpr std::array kCbrt32{  // error 154.49
    0x1.9c0c18p-2, 0x1.23d6e6p+0, -0x1.e8a4a8p-1,
    0x1.17e1dep-1, -0x1.13c90cp-3,
};

// 2 atanh(s) = 2 s + 2 s^3 / 3 + s^5 P(s^2), for |s| <= 3 - 2 sqrt(2).
inline constexpr std::array kAtanhFine32{  // error 0.00
    0x1.999ap-2, 0x1.24527cp-2, 0x1.dfa254p-3,
};
inline constexpr std::array kAtanhFine64{  // error 0.00
    0x1.9999999999996p-2, 0x1.2492492492f51p-2, 0x1.c71c71c5968fbp-3,
    0x1.745d1829564c1p-3, 0x1.3b1364c968141p-3, 0x1.11206f26c2468p-3,
    0x1.de3d722dfc7b2p-4, 0x1.eac5ad527e4d5p-4,
};

// exp(r) = 1 + r + r^2 P(r), for |r| <= ln(2) / 2.
inline constexpr std::array kExp32{  // error 0.05
    0x1.fffffcp-2, 0x1.555492p-3, 0x1.5558b4p-5,
    0x1.12399ap-7, 0x1.6a48cep-10,
};
inline constexpr std::array kExp64{  // error 0.03
    0x1.000000000000ap-1, 0x1.5555555555508p-3, 0x1.555555555074cp-5,
    0x1.11111111253ccp-7, 0x1.6c16c18453cc4p-10, 0x1.a01a01349d69ep-13,
    0x1.a01999b62ad35p-16, 0x1.71df12fd85d4bp-19, 0x1.28adb850740e9p-22,
    0x1.ad97a3bf76ac3p-26,
};

// log(1 + f) = f + f^2 P(f), for 1 + f in [sqrt(1/2), sqrt(2)].
inline constexpr std::array kLog32{  // error 0.07
    -0x1.fffff8p-2, 0x1.55555p-2, -0x1.000438p-2,
    0x1.99a41cp-3, -0x1.5423e8p-3, 0x1.226c7ep-3,
    -0x1.0f520cp-3, 0x1.087552p-3, -0x1.381488p-4,
};

// 2 atanh(s) = 2 s + s^3 P(s^2), for |s| <= 3 - 2 sqrt(2).
inline constexpr std::array kAtanh64{  // error 0.01
    0x1.5555555555592p-1, 0x1.999999997ff1ap-2, 0x1.24924941e1402p-2,
    0x1.c71c521465e88p-3, 0x1.74663ce8c4d95p-3, 0x1.39a1e9457906p-3,
    0x1.2f03b53a6c44dp-3,
};

// erf(x) = x + x P(x^2), for |x| <= 1.
inline constexpr std::array kErfNear32{  // error 0.03
    0x1.06eba8p-3, -0x1.81273ep-2, 0x1.ce2ce6p-4,
    -0x1.b7f71ap-6, 0x1.53f224p-8, -0x1.a3516ap-11,
    0x1.47723p-14,
};
inline constexpr std::array kErfNear64{  // error 0.12
    0x1.06eba8214db68p-3, -0x1.812746b03799dp-2, 0x1.ce2f21a03f8b8p-4,
    -0x1.b82ce311a972cp-6, 0x1.565bcceed7936p-8, -0x1.c02daeb656c8p-11,
    0x1.f9a2969aeb0f8p-14, -0x1.f4c82cb8a399cp-17, 0x1.b96b3745f0b87p-20,
    -0x1.5b8b5ef8f1e54p-23, 0x1.d3d405e2569dap-27, -0x1.a219186e6d1d2p-31,
};

// erf(1 + t) = 1 - exp(P(t)), for t in [0, 3] in float32 and [0, 5] in float64.
inline constexpr std::array kErfFar32{  // error 0.16
    -0x1.d97fcp+0, -0x1.51c988p+1, -0x1.afb44ap-1,
    -0x1.520a78p-5, 0x1.362fbcp-7, -0x1.8980eap-10,
    0x1.9e3aeep-14,
};
inline constexpr std::array kErfFar64{  // error 0.35
    -0x1.d97fbf27aa2a2p+0, -0x1.51c9b0006c197p+1, -0x1.afabc11a320fp-1,
    -0x1.5477f09063151p-5, 0x1.48c9d1ee444e9p-7, -0x1.033f3256151e4p-9,
    0x1.f1a635bfe208bp-13, 0x1.ba0b52c1ee13cp-16, -0x1.c9fd1772909bp-16,
    0x1.491eacac2a62cp-17, -0x1.30a41e81b7f45p-19, 0x1.4896d1c12f294p-22,
    0x1.0aae3235024b2p-28, -0x1.b0f8b1ec0b3d8p-27, 0x1.952675d19ebf7p-29,
    -0x1.6dc49afdd68d1p-32, 0x1.163c7969dc5bap-36,
};

// ndtr(-a) = 2^(a P(a) - 1), to an absolute error, until that is all of it.
inline constexpr std::array kNormalShare32{  // error 0.27
    -0x1.26aed4p+0, -0x1.d63ac2p-2, -0x1.ae0a88p-5,
    0x1.ced354p-8, -0x1.1d41f6p-13, -0x1.8731fp-13,
    0x1.4ae8c4p-15, -0x1.7d3688p-19,
};
inline constexpr std::array kNormalShare64{  // error 0.54
    -0x1.26aec21bce724p+0, -0x1.d63ed74998e9bp-2, -0x1.ad6f35dc9d2a7p-5,
    0x1.c4242c49eb2c3p-8, 0x1.bf8ec0340508bp-15, -0x1.40c08829da74cp-12,
    0x1.3bae1e6111987p-14, -0x1.3cbdccc55fe19p-19, -0x1.112a9c78860e7p-18,
    0x1.5a5806e64cac2p-20, -0x1.08d28c956efb7p-24, -0x1.a91caf62c9441p-24,
    0x1.a26c2a38ac8f1p-25, -0x1.dc74d282042c1p-27, 0x1.839d1afcd2e9p-29,
    -0x1.d87e8e2df7aecp-32, 0x1.b03a65136e36p-35, -0x1.215824569421dp-38,
    0x1.0c3b055ae9363p-42, -0x1.33eb15e79a9ffp-47, 0x1.49add389ecb68p-53,
};

// exp(r) = 1 + r + r^2 / 2 + r^3 P(r), for |r| <= 0.36.
inline constexpr std::array kExpCubic32{  // error 0.08
    0x1.555488p-3, 0x1.5556bep-5, 0x1.12451ap-7,
    0x1.6b5c92p-10,
};
inline constexpr std::array kExpCubic64{  // error 0.08
    0x1.55555555554dbp-3, 0x1.555555555259ap-5, 0x1.1111111130c13p-7,
    0x1.6c16c180ff8c6p-10, 0x1.a01a00fac9262p-13, 0x1.a0199d14cf5c5p-16,
    0x1.71df82fb44aaap-19, 0x1.28ae30fc843dbp-22, 0x1.ad07495fa0884p-26,
};

// P((x - pivot) / (x + pivot)) of kErfcForm, for x in [0, 10.25] or [0, 27.5].
inline constexpr std::array kErfc32{  // error 0.09
    0x1.27a616p-7, -0x1.24d61ep-8, -0x1.787a02p-5,
    0x1.b08e58p-6, 0x1.4ed59ap-6, -0x1.ca5426p-6,
    0x1.5701b4p-7, -0x1.65b1d2p-12, 0x1.364c2ap-12,
    -0x1.28b15cp-11, -0x1.9539p-11, 0x1.48029p-11,
    0x1.81c1c2p-13,
};
inline constexpr std::array kErfc64{  // error 0.14
    0x1.27a614f3e04b9p-7, -0x1.24d4fdcea7e7fp-8, -0x1.7879e02c94305p-5,
    0x1.b083038cd39abp-6, 0x1.4ecd989e5703p-6, -0x1.c9d43754d7934p-6,
    0x1.57c136e0d8d7dp-7, -0x1.f9e16207d194p-12, 0x1.71c9aec33478bp-13,
    -0x1.2470e5fb02d23p-12, -0x1.059946390d677p-11, 0x1.b597bb0d66cbap-12,
    -0x1.136b4b58154ecp-15, -0x1.3b50b0d29089fp-18, -0x1.bd11d78b67c86p-16,
    -0x1.57a3f580ac18fp-17, 0x1.11c074eb677ccp-16, -0x1.6461b5d88cb12p-20,
    0x1.a708e5b6972cbp-22, -0x1.3ffd63bee5af2p-20, -0x1.42fe15c64bf45p-21,
    0x1.a37638afc6108p-23, 0x1.5b208f5c970e5p-23, 0x1.4c29ce475e2f6p-22,
    -0x1.3c6c8895a8441p-23, -0x1.01d79eb7edd2cp-23, 0x1.3e39b957a39d3p-25,
    0x1.10775e135467ep-26,
};

// P((x - pivot) / (x + pivot)) of kNdtrForm, for x in [0, 14.5] or [0, 38.75].
inline constexpr std::array kNdtr32{  // error 0.14
    0x1.1e81fep-9, -0x1.3987f6p-8, -0x1.7bf8f2p-6,
    0x1.62e00ep-6, 0x1.0537aep-6, -0x1.482c0cp-6,
    0x1.0e6788p-8, 0x1.fb03f8p-10, -0x1.ef3db2p-14,
    -0x1.f8127ap-14, -0x1.2bddb4p-12,
};
inline constexpr std::array kNdtr64{  // error 0.15
    0x1.1e81debfbc43bp-9, -0x1.3989a139622f9p-8, -0x1.7bf77230b1235p-6,
    0x1.62ee043b4f004p-6, 0x1.0522add216f62p-6, -0x1.48b306a43019p-6,
    0x1.0fc3e0003721bp-8, 0x1.0ec0eecc75bddp-9, -0x1.1a4f4fad7c758p-13,
    -0x1.80008eb9ecd26p-12, -0x1.681cd09e56e15p-12, 0x1.80be40f15ecd5p-13,
    0x1.910b5381e2d84p-14, -0x1.176c5b5273716p-16, -0x1.d9c4d43ef3968p-16,
    -0x1.685ca9b6d9e87p-17, 0x1.f8c8676b1ff12p-18, 0x1.4835c58044138p-18,
    -0x1.1d5161ffb83ecp-23, -0x1.5bbc2e0ffb458p-20, -0x1.3d375015bb0c2p-21,
    0x1.8f802ec9f781fp-23, 0x1.874583bae9316p-23, 0x1.88b3fd1b00841p-27,
    -0x1.64b5fb758019fp-26, -0x1.ac82c5713ef0cp-28,
};

// ndtr(-x) = exp(-x^2 / 2) t P(t), with t = 1 / (1 + x / 4), for x in [0, 15].
inline constexpr std::array kNormalTail32{  // error 53.34
    0x1.9712b2p-4, 0x1.af8f5p-4, 0x1.d3cca4p-5,
    0x1.a1ff48p-3, -0x1.58a77ap-3, 0x1.1b8058p-2,
    -0x1.3137aap-4,
};

// clang-format on
}  // namespace lanewise::ops::coefficients
