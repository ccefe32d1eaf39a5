// Written by tools/fit_polynomials.py. Coefficients stand lowest first. Each error is
// the fit's alone, relative to the function, in units of 2^-24 or 2^-53.
#pragma once

#include <array>

namespace lanewise::ops::coefficients {
// clang-format off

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

// tanh(x) = x + x^3 P(x^2), for |x| <= 0.75.
inline constexpr std::array kTanhNear32{  // error 0.55
    -0x1.5554a4p-2, 0x1.10ed66p-3, -0x1.b5604cp-5,
    0x1.42337ep-6, -0x1.3899fep-8,
};
inline constexpr std::array kTanhNear64{  // error 0.01
    -0x1.555555555554ap-2, 0x1.111111111046bp-3, -0x1.ba1ba1b97e3b9p-5,
    0x1.664f4863eb124p-6, -0x1.226e31cc7eb5cp-7, 0x1.d6d348747e194p-9,
    -0x1.7d9c7afb6fafbp-10, 0x1.35196aee2cda8p-11, -0x1.f25423dd17d6fp-13,
    0x1.87f057dc974b3p-14, -0x1.1a05ed976f0ffp-15, 0x1.3e91e8d3122d8p-17,
    -0x1.8eef3082109efp-20,
};

// exp(2 r) = 1 + r P(r), for |r| <= ln(2) / 4.
inline constexpr std::array kTanhFar32{  // error 0.57
    0x1.fffffep+0, 0x1.fffdc4p+0, 0x1.5557aap+0,
    0x1.573ac2p-1, 0x1.108ee8p-2,
};
inline constexpr std::array kTanhFar64{  // error 0.01
    0x1p+1, 0x1.000000000000cp+1, 0x1.555555555551ep+0,
    0x1.555555554fe62p-1, 0x1.111111111fb94p-2, 0x1.6c16c185ebd65p-4,
    0x1.a01a0151c82bep-6, 0x1.a0199609ffe5dp-8, 0x1.71ded3d37bdbep-10,
    0x1.28b0ae40773c1p-12, 0x1.adf8710a0ae91p-15,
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

// clang-format on
}  // namespace lanewise::ops::coefficients
