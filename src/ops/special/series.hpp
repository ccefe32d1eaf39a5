// Written by tools/fit_series.py.
#pragma once

#include <array>

#include "ops/special/wide.hpp"

namespace lanewise::ops::series {
// clang-format off

// Each is the nearest float64, and then what that leaves.
inline constexpr std::array kPi{0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53};
inline constexpr std::array kTwoOverPi{0x1.45f306dc9c883p-1, -0x1.6b01ec5417056p-55};
inline constexpr std::array kRoot2{0x1.6a09e667f3bcdp+0, -0x1.bdd3413b26456p-54};
inline constexpr std::array kLogPi{0x1.250d048e7a1bdp+0, 0x1.7abf2ad8d5088p-57};
inline constexpr std::array kStirlingOffset{0x1.acfe390c97d69p-2, 0x1.3494bc9001442p-56};
inline constexpr std::array kDigammaRoot{0x1.762d86356be3fp+0, 0x1.b86a722197829p-54};

// B(2 k) / (2 k)!, from k = 1.
inline constexpr std::array kBernoulli{
    0x1.5555555555555p-4, -0x1.6c16c16c16c17p-10, 0x1.1566abc011567p-15, -0x1.bbd779334ef0bp-21,
    0x1.66a8f2bf70ebep-26, -0x1.22805d644267fp-31, 0x1.d6db2c4e09162p-37, -0x1.7da4e1f79955cp-42,
    0x1.355871d652e9ep-47, -0x1.f57d968caacf1p-53, 0x1.967e1f09c376fp-58, -0x1.497d9033a2b5cp-63,
    0x1.0b132d7c6ad06p-68,
};

// Temme's C_k(eta), from k = 0. The first has 18 terms, and each next two fewer.
inline constexpr std::array kTemme{
    -0x1.5555555555555p-2, 0x1.5555555555555p-4, -0x1.e573ac901e574p-7, 0x1.2f684bda12f68p-10,
    0x1.71de3a556c734p-12, -0x1.76e06fec7273bp-13, 0x1.48c5892f7cd83p-15, -0x1.255370652afc1p-19,
    -0x1.f1b22f594c6b5p-20, 0x1.bd6d21e4b4109p-21, -0x1.7b5f9a2d0465cp-23, 0x1.ccf5ceb7f0d9fp-28,
    0x1.6097d55c37c1cp-27, -0x1.2d2197c7a2faap-28, 0x1.f6e66d24d5c8ap-31, -0x1.c0d9b6edf2b0bp-36,
    -0x1.0070a87340428p-34, 0x1.ac9475c463659p-36, -0x1.e573ac901e574p-10, -0x1.c71c71c71c71cp-9,
    0x1.5ac056b015acp-9, -0x1.0394f6f09e723p-10, 0x1.af83440e53dbcp-13, -0x1.af83440e53dbcp-22,
    -0x1.2fa4ae89e5afp-16, 0x1.00a9cabd6b83ep-17, -0x1.b0bdfcc629cbap-20, 0x1.3f59230a8357cp-28,
    0x1.280f2cde3f847p-23, -0x1.ee23d0cba8aeep-25, 0x1.9aa7a30de114cp-27, -0x1.349fbca3a377bp-36,
    -0x1.1564ecff73d58p-30, 0x1.c9b434bf3c34ep-32, 0x1.0ee643b990ee6p-8, -0x1.5f7268edab4c8p-9,
    0x1.948b0fcd6e9ep-11, 0x1.0db20a88f4696p-19, -0x1.c253efaa1a932p-14, 0x1.bbf43daf4fe53p-15,
    -0x1.ac2d05890f2c3p-17, 0x1.26154ae39151dp-25, 0x1.7058929663937p-20, -0x1.522cb05171911p-21,
    0x1.32ac81c15d3d7p-23, -0x1.c24bd0e740a6cp-33, -0x1.e437343a46f5dp-27, 0x1.ac0d455e2536p-28,
    0x1.547d93b34e2b6p-11, 0x1.e13ce465fa859p-13, -0x1.ebfb188b7cap-12, 0x1.18b9b5bf2d984p-12,
    -0x1.3d2a3a29b5d9dp-14, -0x1.0152a1871f27ap-22, 0x1.73df462204ef4p-17, -0x1.7cd6f27b3f02p-18,
    0x1.7e0201539310ep-20, -0x1.ea23269c140a7p-36, -0x1.6c2dcffbefeefp-23, 0x1.5bde8ef4c4dc7p-24,
    -0x1.c3e0b02da7bf9p-11, 0x1.9b0ff6874f2c4p-11, -0x1.3999a85a4237ap-12, -0x1.88f2ae1def9dp-20,
    0x1.16908b48ce058p-14, -0x1.4ce3fd902bcadp-15, 0x1.7db4c02846e81p-17, 0x1.13b3c5b7cb45ep-32,
    -0x1.c71c074985d3fp-20, 0x1.de37d9f09164cp-21, -0x1.6128ac5a4fa71p-12, -0x1.247604839c038p-14,
    0x1.22be87360ef1fp-12, -0x1.a2042c5148e27p-13, 0x1.1d1e9cb24760bp-14, 0x1.30bdcf208080ep-23,
    -0x1.c823fc1b3cc36p-17, 0x1.0d0e229150428p-17, 0x1.168ef1b0931c8p-11, -0x1.36773bdb97b48p-11,
    0x1.1c0950d3ecb9dp-12, 0x1.a8411da6cab49p-21, -0x1.5600945495b37p-14, 0x1.d6bdf83130dc1p-15,
    0x1.691879c01efb4p-12, 0x1.b1d75d3346711p-15, -0x1.5f3385098cebfp-12, 0x1.26eeb5ece1d9fp-12,
    -0x1.5629b3187b744p-11, 0x1.b8239c670e69p-11,
};

// exp(r) = S(r), on [-0.35, 0.35].
inline constexpr std::array kExpCoarse{
    0x1.ffffffff9fc19p-1, 0x1.ffffffffcfe4fp-1, 0x1.000000623079bp-1, 0x1.555555a721b77p-3,
    0x1.55545aee1c603p-5, 0x1.11107ade096e5p-7, 0x1.6daf5106f9208p-10, 0x1.a1b27afbd4399p-13,
};
inline constexpr std::array kExpHigh{
    0x1p+0, 0x1p+0, 0x1p-1, 0x1.5555555555564p-3,
    0x1.555555555555ep-5, 0x1.111111110d711p-7, 0x1.6c16c16c1368ep-10, 0x1.a01a01b976c56p-13,
    0x1.a01a01b39bcf8p-16, 0x1.71dde415860a9p-19, 0x1.27e4c116d257bp-22, 0x1.af7ddbd608ddfp-26,
    0x1.1f9ac9a0e1906p-29,
};
inline constexpr std::array kExpLow{
    0x1.5f09f3667058ep-71, -0x1.fd5f93eb25573p-60, -0x1.123d084eb8835p-61, -0x1.d1f55694c1f85p-57,
};
inline constexpr Series kExp{0.0, 0.35, kExpCoarse, kExpHigh, kExpLow};

// sin(pi r) = r S(r^2), on [0, 0.25].
inline constexpr std::array kSinPiCoarse{
    0x1.921fb54425679p+1, -0x1.4abbce51cbc8ep+2, 0x1.466bc06b2b132p+1, -0x1.32d12f1f6bcbdp-1,
    0x1.501415064e8c8p-4, -0x1.cc9cc1c4f36c8p-8,
};
inline constexpr std::array kSinPiHigh{
    0x1.921fb54442d18p+1, -0x1.4abbce625be52p+2, 0x1.466bc6775aa7dp+1, -0x1.32d2cce627c92p-1,
    0x1.5078348551e24p-4, -0x1.e3074dfb2a196p-8, 0x1.e8f3676d8c1c4p-12, -0x1.6f7acffa3cc5ep-16,
    0x1.9d46684861742p-21,
};
inline constexpr std::array kSinPiLow{
    0x1.18e2fdbaba615p-53, -0x1.154785ea94f54p-52, -0x1.647272da84e27p-53,
};
inline constexpr Series kSinPi{0.0, 0.25, kSinPiCoarse, kSinPiHigh, kSinPiLow};

// erfcx(x) = S((x - 4) / (x + 4)) / (x + 4), on [-1, 1].
inline constexpr std::array kErfcxCoarse{
    0x1.18932bf09d8ddp+0, -0x1.f3fe31e3c58b8p-1, 0x1.8be202c2ccdc2p-1, -0x1.14eacc6a00b3ep-1,
    0x1.52cac4cf9f38p-2, -0x1.645f9fb495a4p-3, 0x1.38db7e499200ep-4, -0x1.b01492562e99bp-6,
    0x1.90a487a33921cp-8, -0x1.214ef6167c074p-12, -0x1.e01884db97f3fp-12, 0x1.649ce58fa164p-13,
    -0x1.f074dedb2da43p-24, -0x1.daa077c106015p-17, 0x1.2e3d9a50f6625p-19,
};
inline constexpr std::array kErfcxHigh{
    0x1.18932bf08e154p+0, -0x1.f3fe31ecb49bfp-1, 0x1.8be202d26c705p-1, -0x1.14eacb1ad0349p-1,
    0x1.52cac2371016p-2, -0x1.645fd8a4bb8d6p-3, 0x1.38dbd2c8e2dedp-4, -0x1.b00c052c832a1p-6,
    0x1.908f47228c2f9p-8, -0x1.269b5158cfbf4p-12, -0x1.dd284397bea5p-12, 0x1.72cd9d738ed47p-13,
    -0x1.e7ef95431591p-19, -0x1.3c6d7615e44f6p-16, 0x1.3b18abb321221p-18, 0x1.7e120a365b6d2p-20,
    -0x1.c77d8035f8edbp-21, -0x1.3e28d04ac2735p-24, 0x1.125185c14c5e5p-23, -0x1.46ece1ff71ddep-31,
    -0x1.461d1cbc07a1fp-26, 0x1.f1dea0aea0fe3p-31, 0x1.825f5e79b4c6dp-29, -0x1.4852cd5210284p-33,
    -0x1.8f4483b92b913p-32, 0x1.99afe05f272ddp-37, 0x1.f1f1b5f4c386cp-36,
};
inline constexpr std::array kErfcxLow{
    0x1.09accb4f911bfp-54, -0x1.188d2aecddcd4p-56, 0x1.a3a109ffa124bp-55, 0x1.ac5d3884c9691p-55,
    -0x1.fb7544bf5e824p-56, -0x1.6d24ff110c235p-57, -0x1.27c408c9e67f8p-58, -0x1.ecded1979b3bap-61,
    0x1.5038a7e800ba6p-62,
};
inline constexpr Series kErfcx{0.0, 1, kErfcxCoarse, kErfcxHigh, kErfcxLow};

// erfinv(x) = x S(w), with w = -log(1 - x^2), on [0, 6.25].
inline constexpr std::array kErfinvNearCoarse{
    0x1.a755e7c9eb72fp+0, 0x1.ebd80d926e899p-3, -0x1.8b6c3623a6974p-8, -0x1.845747fb29ed7p-11,
    0x1.879cc4eac12eap-13, -0x1.d1db43c752858p-17, -0x1.6eb708e1d9803p-20, 0x1.c747f1389ad9ep-22,
    -0x1.f07da077f7234p-26, -0x1.23fcf13d8ce3p-28, 0x1.1b622923ca0c7p-30, -0x1.36f81b419707bp-35,
    -0x1.b3b810efd49c9p-37, 0x1.6a4fc6ff6da1fp-40,
};
inline constexpr std::array kErfinvNearHigh{
    0x1.a755e7c99ae86p+0, 0x1.ebd80d9b13df9p-3, -0x1.8b6c33114ea25p-8, -0x1.8457694835189p-11,
    0x1.879c2a20add38p-13, -0x1.d1d1f7ca69c56p-17, -0x1.6e8a53c6431ecp-20, 0x1.c6b4f89a20edep-22,
    -0x1.f36cef59c2d0cp-26, -0x1.1a9eb40c82b96p-28, 0x1.20f54bb63ac03p-30, -0x1.dc3e3e299cfa9p-35,
    -0x1.c8a86ec596353p-37, 0x1.72313e749b39dp-39, -0x1.6b3cdb830283dp-44, -0x1.6829a64ec9773p-45,
    0x1.d4e160cbef083p-48, -0x1.9ac1b52a4cc3fp-55, -0x1.14b34efe61117p-53, 0x1.27af264465774p-56,
    0x1.ccf2dfedbc02ep-62, -0x1.c197e1d2c529ep-62, 0x1.40d0671606ab7p-65, 0x1.4fcb6b9b4d451p-68,
    -0x1.09e2f89883d6fp-70, -0x1.8d4bd9ceee746p-76, 0x1.49dbbbf73f1b9p-77,
};
inline constexpr std::array kErfinvNearLow{
    -0x1.b2806b9c9b692p-56, 0x1.3c7ca80bad3e9p-57, -0x1.c7a0aad9abc6bp-65, 0x1.0f95958d73167p-67,
    0x1.2cfd99218a467p-67, 0x1.d20145cd5a037p-72,
};
inline constexpr Series kErfinvNear{3.125, 3.125, kErfinvNearCoarse, kErfinvNearHigh, kErfinvNearLow};

// erfinv(x) = x sqrt(w) S(log(w)), on [1.75, 3.625].
inline constexpr std::array kErfinvMiddleCoarse{
    0x1.ea651f279f2p-1, 0x1.a35d323547c4p-6, -0x1.35363858fb878p-8, -0x1.04987fb86a286p-10,
    0x1.fab8be2889e4ap-11, -0x1.5ba3e40afbaf6p-11, 0x1.686720895d086p-11, -0x1.47481adcbb2aep-11,
    0x1.26887b73d5684p-12, 0x1.31eaeaa4d042ap-13, -0x1.2e803d734f2bfp-12, 0x1.6eb9613972d94p-14,
    0x1.a102d568fc405p-14, -0x1.0a008afba4e2dp-14, -0x1.ec0b66af26e84p-17, 0x1.cd5c5a395f69p-17,
};
inline constexpr std::array kErfinvMiddleHigh{
    0x1.ea651f27a9affp-1, 0x1.a35d3199d8871p-6, -0x1.35363aa6341e3p-8, -0x1.04966255d637fp-10,
    0x1.fab9bd81f812ap-11, -0x1.5be90e75e9d17p-11, 0x1.68678d495c3f1p-11, -0x1.4547993b35f65p-11,
    0x1.2600a348fabe6p-12, 0x1.11fafce9e14b2p-13, -0x1.2b0f9173a2ap-12, 0x1.01874ec23ee91p-13,
    0x1.77506d115167ep-14, -0x1.d8985c6db8eep-14, 0x1.3ae63783a23ecp-19, 0x1.cc2db74c0942dp-15,
    -0x1.26004df9bdd5p-16, -0x1.596c888f03626p-16, 0x1.7f67222b15012p-17, 0x1.e0c1f4f2d4defp-18,
    -0x1.6436dcfb173c3p-18, -0x1.66eb96290478ep-19, 0x1.1f05d4518f4f3p-19, 0x1.21849d98eddfcp-20,
    -0x1.9ec3344e1bfa9p-21, -0x1.b93d3999e58e1p-22, 0x1.f2323c9e25de2p-23, 0x1.0f63c42018p-23,
    -0x1.a59cbef6dc0b3p-25, -0x1.c708f1918dc1bp-26, 0x1.68d08c89b6793p-28, 0x1.7b49f4c5c9247p-29,
};
inline constexpr std::array kErfinvMiddleLow{
    -0x1.049478d5d429cp-55, -0x1.4d3444255ebbfp-60, -0x1.9af16f4a74416p-62,
};
inline constexpr Series kErfinvMiddle{2.6875, 0.9375, kErfinvMiddleCoarse, kErfinvMiddleHigh, kErfinvMiddleLow};

// The same, on [3.625, 6.625].
inline constexpr std::array kErfinvFarCoarse{
    0x1.fc46b1df5a701p-1, 0x1.7bb4ef7ac6f4dp-8, -0x1.1af6d53f42fd7p-9, 0x1.f15221da216bep-12,
    -0x1.e25f0e4857806p-15, -0x1.41e502a8187f9p-21, 0x1.15171b0295671p-19, -0x1.2c2044db5e6ebp-21,
    0x1.a4c4a129bde0bp-24, -0x1.677ee84f0a5d5p-27,
};
inline constexpr std::array kErfinvFarHigh{
    0x1.fc46b1defe463p-1, 0x1.7bb4ef0fcfe62p-8, -0x1.1af6ccfc0d188p-9, 0x1.f1525c5e26071p-12,
    -0x1.e266bf13e42d5p-15, -0x1.43018533a6c68p-21, 0x1.15bb8e27d1b95p-19, -0x1.2b0aa604005fcp-21,
    0x1.98ebbff94787ap-24, -0x1.83d3b8bfd829bp-27, 0x1.69ebd8d3c3a1bp-31, 0x1.b01ffcc9f5c2dp-34,
    -0x1.6e0b04989c201p-35, 0x1.2b38173b25646p-37, -0x1.4f461a3e617eap-40, 0x1.b1260e1342b61p-44,
    0x1.76c805411b7cbp-48, -0x1.26c5dd157ea4p-48, 0x1.3591fe095a9e9p-50, -0x1.4a89d9943c5c1p-53,
};
inline constexpr std::array kErfinvFarLow{
    0x1.5423e9a0408a3p-55, -0x1.580c8782af6cp-65,
};
inline constexpr Series kErfinvFar{5.125, 1.5, kErfinvFarCoarse, kErfinvFarHigh, kErfinvFarLow};

// lgamma(2 + t) = t S(t), on [-0.5, 0.5].
inline constexpr std::array kLogGammaNearCoarse{
    0x1.b0ee60720f296p-2, 0x1.4a34cc4eb8df5p-2, -0x1.13e001bfddcb2p-4, 0x1.51321533e2763p-6,
    -0x1.e404af4ce47e9p-8, 0x1.7aec6497bd677p-9, -0x1.38c0a321d5109p-10, 0x1.091c30a96640fp-11,
    -0x1.cf2f3d7f963e7p-13, 0x1.e25c213a300f3p-14, -0x1.bae52014118ccp-15,
};
inline constexpr std::array kLogGammaNearHigh{
    0x1.b0ee6072093cep-2, 0x1.4a34cc4a60fa6p-2, -0x1.13e001a55760ap-4, 0x1.51322ac7d849bp-6,
    -0x1.e404fc218db6cp-8, 0x1.7add6eadb2b7bp-9, -0x1.38ac5c2d4acap-10, 0x1.0b36af88b739dp-11,
    -0x1.d3fd4b65e5384p-13, 0x1.a127af421f229p-14, -0x1.78de9b06ae47ap-15, 0x1.580e2668f7c6p-16,
    -0x1.3cb3b5c95906ep-17, 0x1.258c8c52f8d76p-18, -0x1.12777153bc37ap-19, 0x1.0146bdb78075ep-20,
    -0x1.ce0e6a1fe006p-22, 0x1.b19fa0cab769cp-23, -0x1.20199b12eaae9p-23, 0x1.160e17423b068p-24,
};
inline constexpr std::array kLogGammaNearLow{
    0x1.70dd987d4ef89p-58, 0x1.132fcae21cc54p-56, 0x1.1337e78417926p-58, 0x1.eb6ffc9c228c2p-60,
};
inline constexpr Series kLogGammaNear{0.0, 0.5, kLogGammaNearCoarse, kLogGammaNearHigh, kLogGammaNearLow};

// lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + S(1 / x^2) / x, on [0, 0.16].
inline constexpr std::array kLogGammaFarCoarse{
    0x1.54715a97057a4p-4, -0x1.5cc1aa07d8191p-9, 0x1.6262c54abeb8cp-11, -0x1.ab46eeaf42bbfp-12,
    0x1.bd15dbe4914c4p-12, -0x1.497adad1c39bcp-11,
};
inline constexpr std::array kLogGammaFarHigh{
    0x1.54715a9657ba5p-4, -0x1.5cc1a95387ad9p-9, 0x1.626677f2546e4p-11, -0x1.ab621d50fcbc7p-12,
    0x1.b13dcc29ca1b4p-12, -0x1.3948279aaf197p-11, 0x1.25e652034fe52p-10, -0x1.50901439e018ep-9,
    0x1.c2f46fe3b0a5dp-8, -0x1.5739035f8f7fbp-6, 0x1.296279251f9afp-4, -0x1.18d7e23942845p-2,
    0x1.9a0b162b2cc75p-1, -0x1.6cb83e0404814p+1, 0x1.49a225b72e4b9p+5, -0x1.b9ef3e11f2adcp+7,
};
inline constexpr std::array kLogGammaFarLow{
    -0x1.0d5aa5f7fe8d1p-65,
};
inline constexpr Series kLogGammaFar{0.08, 0.08, kLogGammaFarCoarse, kLogGammaFarHigh, kLogGammaFarLow};

// digamma(x) = (x - root) S(x), on [1, 2].
inline constexpr std::array kDigammaNearCoarse{
    0x1.e6f0cbb89afaap-1, -0x1.b1cb62d1b078p-2, 0x1.eca188c879cdep-3, -0x1.2fef13ff3796dp-3,
    0x1.85135c63b1a28p-4, -0x1.fb303b2aefe7dp-5, 0x1.4dd3bdbd76addp-5, -0x1.bc0e1da805c1p-6,
    0x1.274da6c02ab0ap-6, -0x1.6b738c083e683p-7, 0x1.dc68e57b675d3p-8, -0x1.f8da9c4298c22p-8,
    0x1.5a54a35b8fd9dp-8,
};
inline constexpr std::array kDigammaNearHigh{
    0x1.e6f0cbb873616p-1, -0x1.b1cb63005ee96p-2, 0x1.eca189b8e6f6ap-3, -0x1.2feeeb98a7e3cp-3,
    0x1.8512e5903981p-4, -0x1.fb44202998234p-5, 0x1.4de9aa171678p-5, -0x1.b9f8b1503d333p-6,
    0x1.2564719d75b58p-6, -0x1.86355909e5ccp-7, 0x1.03c0a60bff404p-7, -0x1.5a080a5ba7f11p-8,
    0x1.cd22018692c37p-9, -0x1.33508ac98b319p-9, 0x1.99ab7982b9db3p-10, -0x1.1144ccfb9f265p-10,
    0x1.6c69176e44d8fp-11, -0x1.e17aa9af08d5cp-12, 0x1.405633527e6abp-12, -0x1.cd8ccba6f21b1p-13,
    0x1.3719e2361fb1p-13, -0x1.e3398d469a1dp-15, 0x1.2d6704d2334d5p-15, -0x1.606028e8bf55cp-14,
    0x1.e3aa18f14f77ep-15,
};
inline constexpr std::array kDigammaNearLow{
    0x1.8f8c70e6818f2p-55, -0x1.a41b79dcefefdp-56, 0x1.006f85cdc7d2bp-57, -0x1.aba5015f37a93p-58,
    -0x1.e62b4b5b8a183p-58,
};
inline constexpr Series kDigammaNear{1.5, 0.5, kDigammaNearCoarse, kDigammaNearHigh, kDigammaNearLow};

// digamma(x) = log(x) - 1 / (2 x) - S(1 / x^2) / x^2, on [0, 0.25].
inline constexpr std::array kDigammaFarCoarse{
    0x1.514b05a51aa23p-4, -0x1.eb234c8b5576dp-8, 0x1.782441a50dd9p-9, -0x1.12b6fcf6634dp-9,
    0x1.2a048fab64f43p-9, -0x1.dc3edca91143ep-9, 0x1.b8f294ee8e258p-8,
};
inline constexpr std::array kDigammaFarHigh{
    0x1.514b05a63f6d8p-4, -0x1.eb2333082c27bp-8, 0x1.7823220ccd3c9p-9, -0x1.131acd1d4589ep-9,
    0x1.2b61ab4eda444p-9, -0x1.ac76f7be4dbabp-9, 0x1.7707bad2cfd68p-8, -0x1.7f337542e2b84p-7,
    0x1.babbf267c9119p-6, -0x1.1aa931dc978f2p-4, 0x1.86ed52d43c38cp-3, -0x1.216ed98f47bffp-1,
    0x1.e3e6331536ce4p+0, -0x1.a9eb989759c8ep+2, 0x1.59e1bc0bb13a2p+3, -0x1.0a7f0f0df4dd8p+3,
    0x1.e8af1efa2a3b5p+9, -0x1.5158afb73f3bep+12, -0x1.6ce2a21587e79p+14, 0x1.15dc8c7ade2a5p+17,
    0x1.28f45ae511e4cp+19, -0x1.854ef25fc4f21p+21,
};
inline constexpr std::array kDigammaFarLow{
    -0x1.8d12942868272p-59,
};
inline constexpr Series kDigammaFar{0.125, 0.125, kDigammaFarCoarse, kDigammaFarHigh, kDigammaFarLow};

// trigamma(x) = 1 / (2 x^2) + S(1 / x^2) / x, on [0, 0.25].
inline constexpr std::array kTrigammaCoarse{
    0x1.0535d2fd3ca26p+0, 0x1.46263b26f4c2ap-3, -0x1.b3977c0dfa19cp-6, 0x1.c538703a3a1aap-7,
    -0x1.8d6beabc917bcp-7, 0x1.e533ae7caab54p-7, -0x1.b28e69502c7edp-6, 0x1.ad2d47cffecb6p-5,
};
inline constexpr std::array kTrigammaHigh{
    0x1.0535d2fd00bc5p+0, 0x1.46263b3c91982p-3, -0x1.b397061d83cdcp-6, 0x1.c53406b08a9e4p-7,
    -0x1.8e8b4f8f5cc18p-7, 0x1.e90b1d622c334p-7, -0x1.7be5c1e1935a9p-6, 0x1.606376ebc1227p-5,
    -0x1.7785ed6b4f67ep-4, 0x1.bf7c79a7ccd3ep-3, -0x1.23c303b68d482p-1, 0x1.9a79a9b630f6cp+0,
    -0x1.412ed1625e234p+2, 0x1.0a82564a689c1p+4, -0x1.0dc16f8d1761dp+5, 0x1.f70270d71eca5p+5,
    -0x1.dfb470c58fd0ap+10, 0x1.3b7265ee54d3p+13, 0x1.4082874e5747fp+15, -0x1.e2843d3e11c14p+17,
    -0x1.16adce2870226p+20, 0x1.636ada79645ffp+22,
};
inline constexpr std::array kTrigammaLow{
    0x1.2d8875de984eep-54, -0x1.7eca7688426b1p-58,
};
inline constexpr Series kTrigamma{0.125, 0.125, kTrigammaCoarse, kTrigammaHigh, kTrigammaLow};

// 2 (m - log(1 + m)) = (m S(m))^2, on [-0.4, 0.4].
inline constexpr std::array kEtaCoarse{
    0x1.0000000011919p+0, -0x1.5555552745f41p-2, 0x1.8e38e241aa8dcp-3, -0x1.14dc3686a515p-3,
    0x1.a4aa670c91205p-4, -0x1.51296c7eef727p-4, 0x1.18373125d441fp-4, -0x1.e24ce1541b85bp-5,
    0x1.a5488053cfaa3p-5, -0x1.495b9b85a42a1p-5, 0x1.1db3d36738cdcp-5, -0x1.d89e63a02d1ddp-5,
    0x1.c14fab70e1f2bp-5,
};
inline constexpr std::array kEtaHigh{
    0x1p+0, -0x1.5555555555555p-2, 0x1.8e38e38e38e35p-3, -0x1.14dbf86a3166fp-3,
    0x1.a4a9670838569p-4, -0x1.51413a0083f5bp-4, 0x1.185befefeb7bdp-4, -0x1.de6d51c22c935p-5,
    0x1.a04f52a700299p-5, -0x1.6fdb3e12bb169p-5, 0x1.491144e12268bp-5, -0x1.295b8250d11a6p-5,
    0x1.0ef9f655fb88ap-5, -0x1.f14f46fad65cap-6, 0x1.cb3249583fc24p-6, -0x1.aba5ef6e63dcdp-6,
    0x1.8f4ee0b8ee031p-6, -0x1.69a16d4ad8b6ap-6, 0x1.510ed82a8dc49p-6, -0x1.89a33ccdad6bap-6,
    0x1.8033a22191667p-6, -0x1.0ac0cb22b265bp-8, 0x1.18c9088cd1d73p-9, -0x1.62fc12302d498p-5,
    0x1.61a6174b91ecfp-5,
};
inline constexpr std::array kEtaLow{
    0x1.0683937c0e96fp-64, -0x1.5c6ccdcb2f31fp-60, -0x1.43a34d99f7b1fp-57, 0x1.17e2df4926e09p-58,
};
inline constexpr Series kEta{0.0, 0.4, kEtaCoarse, kEtaHigh, kEtaLow};

// J0(x) = x^0 S(x^2), on [0, 64].
inline constexpr std::array kJ0Coarse{
    0x1.776fc5f84f9b8p-5, 0x1.dc5071f1582a8p-6, -0x1.4c042a76acbcap-11, -0x1.9dbdd0f87bed4p-16,
    0x1.09d33c82ba626p-20, -0x1.03d2d9d8c5f0bp-26, 0x1.2afc33841a0a4p-33, -0x1.d27f51a1615d3p-41,
    0x1.09f3494d17a12p-48, -0x1.d10ec89c061bep-57, 0x1.42b9134e6f954p-65, -0x1.703bda6758f6fp-74,
    0x1.593076e904d04p-83,
};
inline constexpr std::array kJ0High{
    0x1.776fc5f84e28p-5, 0x1.dc5071f1209f4p-6, -0x1.4c042a76a3d9ap-11, -0x1.9dbdd0f268edep-16,
    0x1.09d33c82734c7p-20, -0x1.03d2da095b4e5p-26, 0x1.2afc33916d95p-33, -0x1.d27f3cd0c2e4dp-41,
    0x1.09f3448afe768p-48, -0x1.d11773b361daap-57, 0x1.42bc90333e426p-65, -0x1.6cc5264a684bfp-74,
    0x1.56a7a33167081p-83, -0x1.0ff8a9ab93d9ap-92, 0x1.71d0a2052d9dcp-102, -0x1.b3bee53ee3284p-112,
    0x1.c2c89ea282aaap-122, -0x1.9a167d709915cp-132,
};
inline constexpr std::array kJ0Low{
    0x1.daf9ddee06c54p-60, -0x1.c34e95381286ep-60, 0x1.4628e144bc2cep-66, -0x1.7f269ba58ec59p-71,
    -0x1.6e7181d6c484cp-74, 0x1.c81a6b718c5b6p-82, -0x1.eab2d14026cffp-88, 0x1.659a108e46ba6p-96,
    -0x1.65d51c95a9e99p-103,
};
inline constexpr Series kJ0{32.0, 32, kJ0Coarse, kJ0High, kJ0Low};

// Y0(x) = 2 / pi (log(x) J0(x) - 0 / x) + x^0 S(x^2), on [0, 64].
inline constexpr std::array kY0Coarse{
    -0x1.876cb72f1ce12p-2, -0x1.a828bfc04f9fap-6, 0x1.a5a81d6628e48p-10, 0x1.272bb3e85c072p-18,
    -0x1.13da2b153b412p-20, 0x1.582797ac94a62p-26, -0x1.c06cc62bb505dp-33, 0x1.7bd6d4bb4d58dp-40,
    -0x1.cc706a28f8eb1p-48, 0x1.a69fccb880316p-56, -0x1.314fc9c472b6ap-64, 0x1.68b1c63f94e89p-73,
    -0x1.5c457ea1daccep-82,
};
inline constexpr std::array kY0High{
    -0x1.876cb72f1c7ebp-2, -0x1.a828bfbfdc936p-6, 0x1.a5a81d661f788p-10, 0x1.272bb3b608b42p-18,
    -0x1.13da2b14a486ep-20, 0x1.5827981135a27p-26, -0x1.c06cc647f6a9dp-33, 0x1.7bd6bf2ce921ap-40,
    -0x1.cc70601236723p-48, 0x1.a6a8c6c9838dap-56, -0x1.31537c5c91ee5p-64, 0x1.651b8eda0095dp-73,
    -0x1.5995ab83d71d2p-82, 0x1.1998aadbcc485p-91, -0x1.880052e0f4585p-101, 0x1.d7ca88247e65p-111,
    -0x1.f1a771157613p-121, 0x1.ccd0bf3d9ea0fp-131,
};
inline constexpr std::array kY0Low{
    0x1.63c32f0d94014p-58, -0x1.b045a9dd86f0dp-60, 0x1.bc0930742df9cp-64, 0x1.5f11279efedbap-73,
    -0x1.80d984933071fp-83, 0x1.f60cdf3538796p-81, -0x1.41136f1730c7cp-87, -0x1.39104860672dap-96,
    0x1.cd5a749cc9e55p-102,
};
inline constexpr Series kY0{32.0, 32, kY0Coarse, kY0High, kY0Low};

// J0(x) + i Y0(x) = sqrt(2 / x) (P + i Q / x) exp(i (x - 1 pi / 4)): P(1 / x^2), on [0, 0.015625].
inline constexpr std::array kHankel0PCoarse{
    0x1.20b552abd32b5p-1, -0x1.3d4ff5e1cab4cp-5, 0x1.d0be873c30e56p-5, -0x1.f52b9e4e0c22dp-3,
    0x1.f9c59c0c1f5dap+0,
};
inline constexpr std::array kHankel0PHigh{
    0x1.20b552abcccf6p-1, -0x1.3d50050302e9fp-5, 0x1.d0c04e3249fedp-5, -0x1.f16a89572f018p-3,
    0x1.f0698662318dcp+0, -0x1.77f55e0c70d53p+4, 0x1.80a21d69f72a6p+8, -0x1.edf01f68794f3p+12,
    0x1.7aeed64fc8d9ap+17, -0x1.51d67f370701p+22, 0x1.530ca131146b6p+27, -0x1.4615ff17f22fbp+32,
    0x1.681f8e213041ap+37, -0x1.dfb853e7856eap+43, 0x1.6c3778e06ad8dp+49,
};
inline constexpr std::array kHankel0PLow{
    -0x1.2b6d973ffc7d6p-55,
};
inline constexpr Series kHankel0P{0.0078125, 0.0078125, kHankel0PCoarse, kHankel0PHigh, kHankel0PLow};

// Its Q(1 / x^2), on [0, 0.015625].
inline constexpr std::array kHankel0QCoarse{
    -0x1.1f92b3d77fe79p-4, 0x1.43655ad8f50e8p-5, -0x1.bf6759fb49968p-4, 0x1.5c674483dffc1p-1,
    -0x1.c319d7bea8423p+2,
};
inline constexpr std::array kHankel0QHigh{
    -0x1.1f92b3d683e1fp-4, 0x1.43659ba7447f6p-5, -0x1.bf6bbf2e18764p-4, 0x1.58646487dc13ep-1,
    -0x1.b78fbbc984dedp+2, 0x1.8f0bf2df4c2cp+6, -0x1.d5fc1b16837c8p+10, 0x1.521e7a4bfa626p+15,
    -0x1.1cedb17877b2fp+20, 0x1.11115bb982ce5p+25, -0x1.298b42b2b3aedp+30, 0x1.61d5c57a9f2c3p+35,
    -0x1.4dcf1c878a57ap+40, 0x1.7d2bf7f462347p+45, -0x1.9c6054804f65ep+52, 0x1.5ccbf96bc3dfdp+58,
};
inline constexpr std::array kHankel0QLow{
    0x1.c0fa5ca89063cp-58,
};
inline constexpr Series kHankel0Q{0.0078125, 0.0078125, kHankel0QCoarse, kHankel0QHigh, kHankel0QLow};

// I0(x) = x^0 S(x^2), on [0, 64].
inline constexpr std::array kI0NearCoarse{
    0x1.000000000692fp+0, 0x1.fffffffeeb1b4p-3, 0x1.000000078b471p-6, 0x1.c71c7121d8a53p-12,
    0x1.c71c791e42ac2p-18, 0x1.234535ee83fc7p-24, 0x1.02ea099fa47abp-31, 0x1.5216d69ae6249p-39,
    0x1.52c3a65177bcdp-47, 0x1.07f66a275957p-55, 0x1.6d4a6d35b47ddp-64, 0x1.fefa4674f2742p-74,
    0x1.2794642e921ecp-81,
};
inline constexpr std::array kI0NearHigh{
    0x1p+0, 0x1p-2, 0x1.0000000000002p-6, 0x1.c71c71c71c6dfp-12,
    0x1.c71c71c71cbebp-18, 0x1.23456789a82b6p-24, 0x1.02e85c08d2b69p-31, 0x1.522a43f14ed5bp-39,
    0x1.522a44465db87p-47, 0x1.0b312ee0b62c8p-55, 0x1.5601c817fb294p-64, 0x1.69c761327b691p-73,
    0x1.41b6d2a3ef29ep-82, 0x1.e56ec2a042a81p-92, 0x1.46a6fe00cd6ffp-101, 0x1.31c4039a69bf6p-111,
    0x1.20de50ee937a2p-120,
};
inline constexpr std::array kI0NearLow{
    0x1.ecd6e014f181ep-62, -0x1.15c84a97b0f21p-58, -0x1.8003b725df484p-60, -0x1.8802fc199bed8p-67,
    -0x1.b51f16f1c0775p-72, -0x1.cb84b7b0eee9dp-78, -0x1.c379156c3a272p-87, -0x1.6f277cee72d4bp-93,
};
inline constexpr Series kI0Near{0.0, 64, kI0NearCoarse, kI0NearHigh, kI0NearLow};

// I0(x) = exp(x) S(1 / x) / sqrt(x), on [0, 0.125].
inline constexpr std::array kI0FarCoarse{
    0x1.9bd428acb326bp-2, 0x1.b8796bf30abf3p-5, 0x1.1dab087f9e7f9p-5, 0x1.75ca49b223711p-5,
    0x1.8c3de69f228d9p-4, 0x1.49fedb6a15d0cp-2, 0x1.d2c64a9225b87p+0, 0x1.0f9ccc0f46f75p+3,
};
inline constexpr std::array kI0FarHigh{
    0x1.9bd428ad249a5p-2, 0x1.b87969bb93bcfp-5, 0x1.1daa72b5e70efp-5, 0x1.75e5ee6faa889p-5,
    0x1.8e5139f48aaffp-4, 0x1.3f49af7e2befap-2, 0x1.7d0fc5f08dcb5p+0, 0x1.51caddc397da4p+3,
    0x1.72125b67e73bap+6, 0x1.040c83454f135p+9, -0x1.cc1ccea7c6f27p+12, -0x1.cf35d7b34d211p+17,
    -0x1.83cec0c1300efp+20, 0x1.0c27b734d49cap+25, 0x1.18b2959c65e4ep+29, -0x1.1a204482e9398p+32,
    -0x1.0325b5f66df1fp+37, 0x1.5909bd7fcf7c9p+39, 0x1.9e7788f8cc92p+44, -0x1.d4a3f80d4a96fp+46,
    -0x1.1beec8cc44fa7p+52, 0x1.1bf96931c17b6p+54, 0x1.35b3937533e54p+59, -0x1.fc85f0772a19ap+60,
    -0x1.e95c274dc3fddp+65, 0x1.1c829bb06602bp+67, 0x1.e88fc7f8fdb69p+71, -0x1.25d0a3b5b73f8p+72,
    -0x1.c9b2b0829c47ep+76,
};
inline constexpr std::array kI0FarLow{
    -0x1.d53be68a9db0cp-56, 0x1.057c0186c6e0fp-61,
};
inline constexpr Series kI0Far{0.0625, 0.0625, kI0FarCoarse, kI0FarHigh, kI0FarLow};

// K0(x) = S(x^2) / x^0 - (-1)^0 log(x) I0(x), on [0, 4].
inline constexpr std::array kK0NearCoarse{
    0x1.dadb014635605p-4, 0x1.1dadb00e82c9ap-2, 0x1.9dadb1880c209p-6, 0x1.bb90a2d49ae56p-11,
    0x1.f480d665ead99p-17, 0x1.5c4a5e09c2492p-23, 0x1.661d21345ea22p-30,
};
inline constexpr std::array kK0NearHigh{
    0x1.dadb014541eb2p-4, 0x1.1dadb014541ebp-2, 0x1.9dadb014541ebp-6, 0x1.bb90e85debf4p-11,
    0x1.f4747696d02d8p-17, 0x1.5d6b13b0a708ep-23, 0x1.4c2b6e93745ebp-30, 0x1.ca023e6ef15f8p-38,
    0x1.df276dd16452fp-46, 0x1.88f60cd66835dp-54, 0x1.10ce9895e1054p-62,
};
inline constexpr std::array kK0NearLow{
    0x1.bf30d97e42068p-62, 0x1.014d9b9e7da9ap-57, 0x1.30312f66954b7p-60, 0x1.f77e5c4a58cfdp-65,
    -0x1.3e15ab3409138p-71,
};
inline constexpr Series kK0Near{0.0, 4, kK0NearCoarse, kK0NearHigh, kK0NearLow};

// K0(x) = exp(-x) S(1 / x) / sqrt(x), on [0, 0.5].
inline constexpr std::array kK0FarCoarse{
    0x1.37f5dd35e5de9p+0, -0x1.fd1328f9b960ap-4, 0x1.8d8700dfb4896p-5, -0x1.f70eba140c17dp-6,
    0x1.a1874c5c74fa4p-6, -0x1.a07047d40e74ep-6, 0x1.d9c19ed0496edp-6, -0x1.0d18fef389587p-5,
    0x1.575dc357a8b37p-5, -0x1.d29d5f22bf5e2p-4, 0x1.8956c819ff63dp-3,
};
inline constexpr std::array kK0FarHigh{
    0x1.37f5dd35f91a9p+0, -0x1.fd1328181db4ep-4, 0x1.8d86f6465d9eep-5, -0x1.f7130688e7fffp-6,
    0x1.a19652e7f5edbp-6, -0x1.9efce52ef0542p-6, 0x1.d5e9a51ccbb9fp-6, -0x1.26183a360da9dp-5,
    0x1.8ec858b335825p-5, -0x1.20c0d9abc9bc4p-4, 0x1.b9f2058bf64cep-4, -0x1.626d6d7295b2fp-3,
    0x1.2818234ea3bcbp-2, -0x1.0310f00b892c8p-1, 0x1.d46af8d3fc39fp-1, -0x1.7b80d2764eddap+0,
    0x1.4019e990b2162p+1, -0x1.5a9423f34d6dfp+3, 0x1.c242e90f27c97p+4, 0x1.08f8d38ae3de9p+6,
    -0x1.da7a644a6d935p+7, -0x1.321a41f3ba146p+10, 0x1.bf3378c06f60dp+11, 0x1.ef5bf227bfb29p+12,
    -0x1.647f0a170f74dp+14, -0x1.ff8ab6a08c2e2p+14, 0x1.53b8c05a2aa8ep+16,
};
inline constexpr std::array kK0FarLow{
    0x1.fc22e7af67751p-57, -0x1.123446b1db66ep-60,
};
inline constexpr Series kK0Far{0.25, 0.25, kK0FarCoarse, kK0FarHigh, kK0FarLow};

// J1(x) = x^1 S(x^2), on [0, 64].
inline constexpr std::array kJ1Coarse{
    -0x1.dc5071f18fc29p-5, 0x1.4c042a76b45c1p-9, 0x1.364e5cbd9edbp-13, -0x1.09d33c82e6d9cp-17,
    0x1.44c790309042fp-23, -0x1.c07a4d3d42633p-30, 0x1.982f6d81d72e6p-37, -0x1.09f34abafc71dp-44,
    0x1.059756ab71a7cp-52, -0x1.93668cdbd0697p-61, 0x1.fac17c7273311p-70, -0x1.030d00d42d6f4p-78,
};
inline constexpr std::array kJ1High{
    -0x1.dc5071f1209f4p-5, 0x1.4c042a76a3d9ap-9, 0x1.364e5cb5ceb27p-13, -0x1.09d33c82734c7p-17,
    0x1.44c7908bb221ep-23, -0x1.c07a4d5a245f5p-30, 0x1.982f5536aa883p-37, -0x1.09f3448afe858p-44,
    0x1.059d3114e70f5p-52, -0x1.936bb43ff9c57p-61, 0x1.f58f14a64570ep-70, -0x1.00fdba734560fp-78,
    0x1.b9f413c37fba1p-88, -0x1.43967959b697dp-97, 0x1.9882e6309407cp-107, -0x1.c2dff424052f8p-117,
    0x1.b3c9bd267e611p-127,
};
inline constexpr std::array kJ1Low{
    0x1.c34fb2b600428p-59, -0x1.405380e41af4bp-64, -0x1.7079ab5758d84p-67, 0x1.4fd147db761dfp-71,
    0x1.d4820e824f134p-79, 0x1.d837b65b07547p-85, -0x1.1facaa46d7b15p-91, -0x1.d433b99e5ca9fp-98,
    -0x1.a7983d21b9931p-107,
};
inline constexpr Series kJ1{32.0, 32, kJ1Coarse, kJ1High, kJ1Low};

// Y1(x) = 2 / pi (log(x) J1(x) - 1 / x) + x^1 S(x^2), on [0, 64].
inline constexpr std::array kY1Coarse{
    0x1.21d516f88c7e2p-4, -0x1.f26fddcec11ffp-8, 0x1.7edab29528d5cp-16, 0x1.e16d7a1eec4b4p-18,
    -0x1.9239521d550b5p-23, 0x1.41bb68f969928p-29, -0x1.4199120388b8dp-36, 0x1.c097c8923db77p-44,
    -0x1.d154565e1cdp-52, 0x1.76bbfd860a493p-60, -0x1.e8a21e8e1cb71p-69, 0x1.01c33ee943bc5p-77,
};
inline constexpr std::array kY1High{
    0x1.21d516f81acf6p-4, -0x1.f26fddceafd0ep-8, 0x1.7edab31507d03p-16, 0x1.e16d7a1d07b7p-18,
    -0x1.923952d7c42a6p-23, 0x1.41bb6917b15d2p-29, -0x1.4198f92a31f29p-36, 0x1.c097bb98fe302p-44,
    -0x1.d1604f9ccaf3p-52, 0x1.76c164b7f48bbp-60, -0x1.e35169de28d6fp-69, 0x1.ff34fd2db670dp-78,
    -0x1.c3f1d9451cc62p-87, 0x1.532ea3c457655p-96, -0x1.b5d3615d1cb65p-106, 0x1.ed24ebd671b4p-116,
    -0x1.e58358b5996e3p-126,
};
inline constexpr std::array kY1Low{
    0x1.1e611bda1d309p-58, -0x1.f9ea2ce93a8cp-67, 0x1.2859463fbbc1bp-73, -0x1.044855029688bp-74,
    -0x1.c72498cbd4229p-79, -0x1.9e483883214bp-83, -0x1.0b9efe50b403fp-91, 0x1.7b32ad93d88p-98,
    0x1.47c068c875563p-106,
};
inline constexpr Series kY1{32.0, 32, kY1Coarse, kY1High, kY1Low};

// J1(x) + i Y1(x) = sqrt(2 / x) (P + i Q / x) exp(i (x - 3 pi / 4)): P(1 / x^2), on [0, 0.015625].
inline constexpr std::array kHankel1PCoarse{
    0x1.212087fc6867fp-1, 0x1.09dd4aa8717eap-4, -0x1.2d5dfa3b41592p-4, 0x1.2b63ce18cfb7ap-2,
    -0x1.224c8500dce93p+1,
};
inline constexpr std::array kHankel1PHigh{
    0x1.212087fc6f6d3p-1, 0x1.09dd53241f477p-4, -0x1.2d5ef5668ded9p-4, 0x1.2948d47515748p-2,
    -0x1.1d21677faee2fp+1, 0x1.a5ebda051a426p+4, -0x1.a917a27599b3bp+8, 0x1.0e0261ddab6b9p+13,
    -0x1.9af5a46250e04p+17, 0x1.6c0d6db471146p+22, -0x1.6b7e04ce94097p+27, 0x1.5cd65867b8939p+32,
    -0x1.804828f563e3p+37, 0x1.fbc472fe84193p+43, -0x1.807cee9592f76p+49,
};
inline constexpr std::array kHankel1PLow{
    -0x1.1aa79cf8088e7p-56,
};
inline constexpr Series kHankel1P{0.0078125, 0.0078125, kHankel1PCoarse, kHankel1PHigh, kHankel1PLow};

// Its Q(1 / x^2), on [0, 0.015625].
inline constexpr std::array kHankel1QCoarse{
    0x1.b063fb67ded2dp-3, -0x1.c75c2673795b3p-5, 0x1.13cf110a78cdp-3, -0x1.96505a9008771p-1,
    0x1.fe7be908059c6p+2,
};
inline constexpr std::array kHankel1QHigh{
    0x1.b063fb6754aaep-3, -0x1.c75c6e6eb07d2p-5, 0x1.13d179f1582b4p-3, -0x1.91db89d9728cp-1,
    0x1.f1d3d7da5b2fap+2, -0x1.bb9b4e62271ep+6, 0x1.01efd64b1d66ap+11, -0x1.6fba3b2973981p+15,
    0x1.33b8ac8d9f9d2p+20, -0x1.254be41ba21e1p+25, 0x1.3e0b3954808e4p+30, -0x1.78ba6affee71ep+35,
    0x1.63a0fbe9139adp+40, -0x1.95d62123c1b48p+45, 0x1.b28deab8c71a8p+52, -0x1.6ec34864fee3fp+58,
};
inline constexpr std::array kHankel1QLow{
    -0x1.b8e058d32bc89p-57,
};
inline constexpr Series kHankel1Q{0.0078125, 0.0078125, kHankel1QCoarse, kHankel1QHigh, kHankel1QLow};

// I1(x) = x^1 S(x^2), on [0, 64].
inline constexpr std::array kI1NearCoarse{
    0x1.ffffffffd550ep-2, 0x1.00000002fd89dp-4, 0x1.5555550e5dbc6p-9, 0x1.c71c76ed13edap-15,
    0x1.6c16901610157p-21, 0x1.845eb70b00021p-28, 0x1.27d5722451b89p-35, 0x1.52bbd6ceed89dp-43,
    0x1.290e3923fe80fp-51, 0x1.c848495af3221p-60, 0x1.5fa93325a232ap-69, 0x1.bb99a91d96cf9p-77,
};
inline constexpr std::array kI1NearHigh{
    0x1p-1, 0x1p-4, 0x1.5555555555556p-9, 0x1.c71c71c71c70fp-15,
    0x1.6c16c16c16d22p-21, 0x1.845c8a0ce37dfp-28, 0x1.27e4fb77a32f2p-35, 0x1.522a43f425458p-43,
    0x1.2c9758fdc807p-51, 0x1.ab81e746719c9p-60, 0x1.f176cf49e5e49p-69, 0x1.e260ab01ca34bp-78,
    0x1.8be98119a4ea8p-87, 0x1.159f423cb61adp-96, 0x1.5ac77d1a1cda6p-106, 0x1.38d2022dd4905p-116,
    0x1.0905b50606dap-125,
};
inline constexpr std::array kI1NearLow{
    0x1.ac6ba09e4e332p-67, -0x1.e2fb661d23dc4p-64, -0x1.40fd4bc685536p-63, 0x1.7b300f71fc6d7p-72,
    0x1.790ca8a9ccaebp-76, -0x1.5f3ba4f299bf1p-82, -0x1.4805f19a51712p-96, -0x1.292c24f876f07p-97,
};
inline constexpr Series kI1Near{0.0, 64, kI1NearCoarse, kI1NearHigh, kI1NearLow};

// I1(x) = exp(x) S(1 / x) / sqrt(x), on [0, 0.125].
inline constexpr std::array kI1FarCoarse{
    0x1.8ebe783b189bcp-2, -0x1.3f79622a3e433p-3, -0x1.cbc609131f651p-5, -0x1.f87ff80ce5584p-5,
    -0x1.ea1483034ae8fp-4, -0x1.80dc752536e4dp-2, -0x1.0790b9ad53528p+1, -0x1.334ca5423dd8p+3,
};
inline constexpr std::array kI1FarHigh{
    0x1.8ebe783a8403p-2, -0x1.3f796198ee63ep-3, -0x1.cbc54df1edad6p-5, -0x1.f89c230446653p-5,
    -0x1.ec8e0fecba6f6p-4, -0x1.761386bb7b593p-2, -0x1.ad8e0ab65a581p+0, -0x1.7276abd378e4fp+3,
    -0x1.916ddb4f8e69p+6, -0x1.22060b25e316ep+9, 0x1.cb0e38a98fc91p+12, 0x1.e492d9133196ep+17,
    0x1.aba5427baa12fp+20, -0x1.0ed3866d9dcf5p+25, -0x1.298157030bcfdp+29, 0x1.12bcb0f243ac2p+32,
    0x1.0f6812d686761p+37, -0x1.47cad3f0745cfp+39, -0x1.b048456187b4ep+44, 0x1.bbdb32a9620eap+46,
    0x1.27eae6394a797p+52, -0x1.0eca91a826b5dp+54, -0x1.42f47316081ddp+59, 0x1.e87b0d55343d3p+60,
    0x1.fec73a8f479c4p+65, -0x1.12daee287fb7ep+67, -0x1.fe6e7a9515237p+71, 0x1.1d07095b15978p+72,
    0x1.de9945215b823p+76,
};
inline constexpr std::array kI1FarLow{
    -0x1.48ce78374df33p-58, 0x1.2ecf108594a0ep-57,
};
inline constexpr Series kI1Far{0.0625, 0.0625, kI1FarCoarse, kI1FarHigh, kI1FarLow};

// K1(x) = S(x^2) / x^1 - (-1)^1 log(x) I1(x), on [0, 4].
inline constexpr std::array kK1NearCoarse{
    0x1.0000000000f92p+0, -0x1.3b5b602924affp-2, -0x1.5dadb00a21eb5p-4, -0x1.303ae86fbd6e4p-8,
    -0x1.d8025fadca1a4p-14, -0x1.a29c1ca3d34cep-20, -0x1.e083e720d83d6p-27, -0x1.a483159aa979dp-34,
};
inline constexpr std::array kK1NearHigh{
    0x1p+0, -0x1.3b5b6028a83d6p-2, -0x1.5dadb014541ecp-4, -0x1.303ae729ff2d5p-8,
    -0x1.d802af7a5f8a9p-14, -0x1.a2918223ed48p-20, -0x1.e212a032941fep-27, -0x1.8630a070e6e16p-34,
    -0x1.d497029f3a04fp-42, -0x1.b19f60b9c0bcep-50, -0x1.5102785ab73e2p-58,
};
inline constexpr std::array kK1NearLow{
    -0x1.91ec1803cb6fp-66, -0x1.d77e796a24d63p-57, -0x1.b6a0fa1d903cbp-61, 0x1.196abac1d9f06p-62,
    -0x1.a211dcfd111f5p-68, -0x1.ff730a7d02c28p-74,
};
inline constexpr Series kK1Near{0.0, 4, kK1NearCoarse, kK1NearHigh, kK1NearLow};

// K1(x) = exp(-x) S(1 / x) / sqrt(x), on [0, 0.5].
inline constexpr std::array kK1FarCoarse{
    0x1.5cf785b4b6381p+0, 0x1.a7520e3ca87aep-2, -0x1.6cd240de9b0ecp-4, 0x1.81b8bb1c0dc65p-5,
    -0x1.24b54b0647629p-5, 0x1.145b3b039a607p-5, -0x1.2ee6037d2e87ap-5, 0x1.515f80eae9e13p-5,
    -0x1.a6ff13da41f75p-5, 0x1.14f242a73d252p-3, -0x1.ccbc00365cf5fp-3,
};
inline constexpr std::array kK1FarHigh{
    0x1.5cf785b4a0203p+0, 0x1.a7520dfb3f9a2p-2, -0x1.6cd23ac7d419ap-4, 0x1.81bb397936ea3p-5,
    -0x1.24bdedb36c3cep-5, 0x1.1383aa1fb67c1p-5, -0x1.2cb02cc4ead48p-5, 0x1.6e6b6f81f9577p-5,
    -0x1.e6caa6d4a6cfp-5, 0x1.5ad11e3b1872ep-4, -0x1.05ee4e61dd64fp-3, 0x1.9f8e0e8b8bb88p-3,
    -0x1.57f7aa821c9d2p-2, 0x1.2a611e40985c5p-1, -0x1.0bbc9528601f6p+0, 0x1.b22c79d04c894p+0,
    -0x1.6e64af5bee819p+1, 0x1.7f332a83f2ec9p+3, -0x1.ed9b2c0a1cd9ep+4, -0x1.1ad2bbd2aa82dp+6,
    0x1.fc4436791610fp+7, 0x1.4b91bf1e20ab6p+10, -0x1.e31eb99e99744p+11, -0x1.0b88c34261a06p+13,
    0x1.8069b595bb4bfp+14, 0x1.151fbdb6907c6p+15, -0x1.6f42d86927ef2p+16,
};
inline constexpr std::array kK1FarLow{
    -0x1.ab683733d2bdcp-56, 0x1.a9b0f14ca3867p-57,
};
inline constexpr Series kK1Far{0.25, 0.25, kK1FarCoarse, kK1FarHigh, kK1FarLow};

// Ai(t) = S(t), on [-5, 2].
inline constexpr std::array kAiCoarse{
    0x1.db6613899ba4bp-2, 0x1.3c9b8221e43fdp-2, -0x1.648c8ea91db4ap-2, 0x1.4cd6435c5e22ep-14,
    0x1.1bcf72d847716p-4, -0x1.1d563578cbf31p-6, -0x1.c5bffdfffa66cp-9, 0x1.29c2e177945d8p-9,
    -0x1.c9bb71e5c1e84p-13, -0x1.902ca8525a8e2p-14, 0x1.e48169b98cd7dp-16, -0x1.6ec39307b9355p-21,
    -0x1.1a11bb67f13c1p-20, 0x1.9ba0a24ce319fp-23, 0x1.4e505d8138ee3p-28, -0x1.b5cac931cf9d1p-28,
    0x1.aa298ed02247dp-31, 0x1.cf7b35435df3p-35, -0x1.bf0351be7933ap-36, 0x1.23419c3d6c6a5p-39,
    0x1.52271243aceb3p-42, -0x1.3c9cc27f9f1bp-44, 0x1.b850522934e74p-52, 0x1.073b3d99f24cap-50,
    -0x1.2b1feaee02a74p-55, -0x1.57b716abb891fp-58,
};
inline constexpr std::array kAiHigh{
    0x1.db661389897f8p-2, 0x1.3c9b8221ef635p-2, -0x1.648c8ea7271fap-2, 0x1.4cd63c5bc6a36p-14,
    0x1.1bcf72b438b0fp-4, -0x1.1d563563d961dp-6, -0x1.c5bff5dd0f095p-9, 0x1.29c2e08d757e3p-9,
    -0x1.c9bbec17c5b8bp-13, -0x1.902c913255027p-14, 0x1.e4838c5a9295bp-16, -0x1.6ec94d41380d2p-21,
    -0x1.1a1e02d3776aap-20, 0x1.9ba83135da833p-23, 0x1.5146d80701259p-28, -0x1.b601e2cec5453p-28,
    0x1.a63ca9d51dc1cp-31, 0x1.d3e66f2f3a982p-35, -0x1.b0abba0e075c2p-36, 0x1.1b39aea66060fp-39,
    0x1.0aea455902d2ep-42, -0x1.28177d8e8b76dp-44, 0x1.0269111b1db68p-48, 0x1.7e6e5421d7a16p-51,
    -0x1.2916604589564p-53, 0x1.3ea548a88cea2p-58, 0x1.84b9b53c251f8p-60, -0x1.c728197e855ccp-63,
    0x1.dfe43bd2c1d1fp-69, 0x1.2af988ed1d38cp-69, -0x1.185e302f545dep-72, 0x1.f2579e57d2f36p-83,
    0x1.8de7ae48434c3p-79, -0x1.0f019419bac1p-82, -0x1.a3db41ecda4aep-87, 0x1.7d6cb4df6bc7ep-89,
    -0x1.51ec794a2929dp-97, -0x1.9a9a6f2b6dc73p-97,
};
inline constexpr std::array kAiLow{
    -0x1.2941eb01c89aap-57, 0x1.6659e5d620d9p-56, 0x1.afbf7fb4030fcp-58, 0x1.cc8a44c80fa67p-68,
    -0x1.11eca147bcd97p-59, 0x1.4a1908aede5e4p-60, 0x1.63574a369ee0cp-65, -0x1.6fd04d7edde26p-63,
    -0x1.121bcc3e0956p-68, -0x1.9a950259f286dp-69, -0x1.459c63e8c985p-71, -0x1.da2598e1c5c62p-75,
    -0x1.f627e5861ad4cp-75, 0x1.1e51b1e19be53p-81, 0x1.d5e65735331d6p-82, 0x1.976d110d58dfdp-83,
    -0x1.999b2cb500de8p-89, 0x1.babb62d106b49p-89, -0x1.9916673c60d09p-91, -0x1.fac8e3405b01p-94,
    0x1.b5d6b0b567a6bp-96, 0x1.1d179a44abf2fp-99, -0x1.242d277a1474dp-107, 0x1.1c38558bded44p-106,
    -0x1.30063c79bda82p-107, 0x1.de5d420d17ab3p-115, -0x1.e56774bf72193p-115,
};
inline constexpr Series kAi{-1.5, 3.5, kAiCoarse, kAiHigh, kAiLow};

// Ai(t) = t^(-1/4) exp(-x) S(1 / x), on [0, 0.532227].
inline constexpr std::array kAiFarCoarse{
    0x1.1c22af900a8d6p-2, -0x1.fd1321d5a706p-7, 0x1.72eefa6321b2fp-8, -0x1.c2799de5c9ba4p-9,
    0x1.68be3cca6e0f4p-9, -0x1.5bbdb8b6e394p-9, 0x1.7e486f850931ap-9, -0x1.9d2f3361321bbp-9,
    0x1.f78835f5522f6p-9, -0x1.599f8049acb76p-7, 0x1.199edc7516f2cp-6,
};
inline constexpr std::array kAiFarHigh{
    0x1.1c22af9018193p-2, -0x1.fd1320b33f6e9p-7, 0x1.72eeed39a63bep-8, -0x1.c27e7e7a5db63p-9,
    0x1.68ceaea3e2724p-9, -0x1.5a4a835bef0b3p-9, 0x1.7a93e990a26aap-9, -0x1.c9282d9048c83p-9,
    0x1.2ac2a5030345ap-8, -0x1.a0b02145dee4cp-8, 0x1.32db183cbd2aep-7, -0x1.d924bd3d4c648p-7,
    0x1.7bab1522c4b47p-6, -0x1.405107812a79dp-5, 0x1.171a712a868b2p-4, -0x1.9b6094c19f2dcp-4,
    0x1.3acedca19b815p-3, -0x1.9c2f6c5255df3p-1, 0x1.0a563f87c4c23p+1, 0x1.59fb332c77229p+2,
    -0x1.201c15f591df4p+4, -0x1.4144e8695b155p+6, 0x1.c4007074d0a04p+7, 0x1.d385d7dea426fp+8,
    -0x1.4212d4ae9381ep+10, -0x1.9f0b0d601f0fcp+10, 0x1.08a62cea37ec8p+12,
};
inline constexpr std::array kAiFarLow{
    -0x1.cc99aa9c008cp-56, -0x1.a28529ebbc1a8p-61,
};
inline constexpr Series kAiFar{0.26611328125, 0.266113, kAiFarCoarse, kAiFarHigh, kAiFarLow};

// Ai(-t) = t^(-1/4) sqrt(2) Re (P + i Q / x) exp(i (x - 1 pi / 4)): P(1 / x^2), on [0, 0.0182615].
inline constexpr std::array kAiPCoarse{
    0x1.9861590d697c9p-2, -0x1.d8844b9979cb6p-7, 0x1.4c9cc613401e1p-6, -0x1.5b897923c3545p-4,
    0x1.5174643ea6fdep-1,
};
inline constexpr std::array kAiPHigh{
    0x1.9861590d5fbb5p-2, -0x1.d8846f7d49722p-7, 0x1.4c9ec45d68e0bp-6, -0x1.5848458ae3287p-4,
    0x1.49c9b654613c8p-1, -0x1.daff6f7936fb1p+2, 0x1.c9f7e47c696a3p+6, -0x1.12e1eae2fec14p+11,
    0x1.877aaa0de9fb4p+15, -0x1.43425740aeb7p+20, 0x1.2addaec890e5fp+25, -0x1.f32d913a58e65p+29,
    0x1.e5ebc22dbdda6p+34, -0x1.52bb05f72b1edp+41, 0x1.d58e836edc94p+46,
};
inline constexpr std::array kAiPLow{
    -0x1.29cb14f46d06ap-57,
};
inline constexpr Series kAiP{0.009130752373995616, 0.00913075, kAiPCoarse, kAiPHigh, kAiPLow};

// Its Q(1 / x^2), on [0, 0.0182615].
inline constexpr std::array kAiQCoarse{
    -0x1.c3b316ae30685p-6, 0x1.d76bc79b2c636p-7, -0x1.3c213e5eacb59p-5, 0x1.dce581d955d05p-3,
    -0x1.28610e0883315p+1,
};
inline constexpr std::array kAiQHigh{
    -0x1.c3b316ab3abb8p-6, 0x1.d76c5e8feda48p-7, -0x1.3c2612c30b781p-5, 0x1.d611ddd5fb2dep-3,
    -0x1.1f1fa801f1285p+1, 0x1.ee418877c17c9p+4, -0x1.118e0bd6be643p+9, 0x1.6f1ab3fb79004p+13,
    -0x1.1e76ad736265dp+18, 0x1.f965de63d227p+22, -0x1.fe35b2783091ap+27, 0x1.172535b6b601ap+33,
    -0x1.a90b8f3921269p+37, 0x1.92bde197bcc3dp+42, -0x1.02262f59f7bdbp+50, 0x1.8d6eea5f8a69dp+55,
};
inline constexpr std::array kAiQLow{
    0x1.ed9fa7dc296f4p-60,
};
inline constexpr Series kAiQ{0.009130752373995616, 0.00913075, kAiQCoarse, kAiQHigh, kAiQLow};

// Ai'(t) = S(t), on [-5, 2].
inline constexpr std::array kAiSlopeCoarse{
    0x1.3c9b8221db3d2p-2, -0x1.648c8ea742e07p-1, 0x1.f3416c367e79dp-13, 0x1.1bcf72b65cdb6p-2,
    -0x1.64abc2e605ac6p-4, -0x1.544ff8ca1ea11p-6, 0x1.048a85aac35d6p-6, -0x1.c9bbe38cf854p-10,
    -0x1.c23247a94fc37p-11, 0x1.2ed21d86073c5p-12, -0x1.f84a5fab7d27bp-18, -0x1.a72b73fb93094p-17,
    0x1.4e70ee5d59a89p-19, 0x1.26deecbaab9afp-24, -0x1.9a63be9b9cc0fp-24, 0x1.a6a9071b5d8dep-27,
    0x1.ebbe5d0ffe545p-31, -0x1.e8c37a75558e8p-32, 0x1.5ae0d85e091ccp-35, 0x1.5abb51538aeb8p-38,
    -0x1.a163aa21d6f51p-40, 0x1.2a9ff850cd027p-44, 0x1.7e36f04ab0bfbp-46, -0x1.72aa0b0f74609p-49,
    -0x1.1377dfab832e4p-53, 0x1.c229ecc6e151ap-56,
};
inline constexpr std::array kAiSlopeHigh{
    0x1.3c9b8221ef635p-2, -0x1.648c8ea7271fap-1, 0x1.f3415a89a9f51p-13, 0x1.1bcf72b438b0fp-2,
    -0x1.64abc2bccfba4p-4, -0x1.544ff865cb464p-6, 0x1.048a847bc6ce6p-6, -0x1.c9bbec17c5d9ep-10,
    -0x1.c23223589fa22p-11, 0x1.2ed237b89c6d2p-12, -0x1.f854ca39ad747p-18, -0x1.a72d043d4d00bp-17,
    0x1.4e78a7fbc2227p-19, 0x1.271dfd0eee4fdp-24, -0x1.9aa1c4a1e327cp-24, 0x1.a63ca9b2f48e5p-27,
    0x1.f124d6242b01cp-31, -0x1.e6c12fca071a4p-32, 0x1.50547f5c69309p-35, 0x1.4da4bca2c7e01p-38,
    -0x1.849ed48b9bfb6p-40, 0x1.6351c9ce21e2fp-44, 0x1.12df49de24d89p-46, -0x1.bda81cf56025ap-49,
    0x1.f1e29448b807ep-54, 0x1.3c0862c93490dp-55, -0x1.800a513b079cfp-58, 0x1.9b1060d3c3715p-64,
    0x1.0ef44748921a1p-64, -0x1.0226e5d3c392ap-67, 0x1.dbfde0e9c32c9p-78, 0x1.7138977b751c5p-74,
    -0x1.175c80725aa68p-77, -0x1.9f5efcb6ce6d7p-83, 0x1.a0e2f2ea20e52p-84, -0x1.453637ececa09p-88,
    -0x1.da0d2c489037dp-92, 0x1.5dfc0ae906135p-95,
};
inline constexpr std::array kAiSlopeLow{
    0x1.665b6147a99d8p-56, 0x1.bd550a60b0e4p-57, 0x1.cb85157cd40f3p-71, -0x1.0e08079302a0cp-56,
    0x1.512c0b80deeddp-59, 0x1.bc47941dd4682p-60, 0x1.1e4cbd332ec5dp-61, 0x1.d6c67731e471cp-65,
    0x1.b15e075678411p-65, -0x1.e2049700b8548p-67, -0x1.24ae31bd41d08p-74, 0x1.d15adef539ab2p-76,
    -0x1.a377faa21f6ccp-73, -0x1.3f5406e0a2c51p-78, -0x1.efc0fdf486556p-80, 0x1.8b74ec26084b9p-81,
    0x1.02fa32644b49cp-85, -0x1.8ffba8214f449p-86, -0x1.749f837837673p-89, 0x1.0737ea6c386dp-92,
    -0x1.1d53e2b246fc9p-96, 0x1.39e4d59400911p-98, 0x1.a1ad3a979b552p-100, -0x1.d67940a4e500fp-104,
    -0x1.8ff7df97eb46fp-111, -0x1.2cc37a89d557cp-109, 0x1.7c5b58c3d1c7cp-113,
};
inline constexpr Series kAiSlope{-1.5, 3.5, kAiSlopeCoarse, kAiSlopeHigh, kAiSlopeLow};

// Ai'(t) = t^(1/4) exp(-x) S(1 / x), on [0, 0.532227].
inline constexpr std::array kAiSlopeFarCoarse{
    -0x1.279c66bbc4171p-2, -0x1.7187cfb7cc5ffp-6, 0x1.c577f33b75bc1p-8, -0x1.03e56e6603dc7p-8,
    0x1.942d77a4c90f5p-9, -0x1.7e91cb4bcab04p-9, 0x1.9f5ef6c521697p-9, -0x1.be338feb2edadp-9,
    0x1.0e59620913facp-8, -0x1.6e3a6abc2612p-7, 0x1.29144c95e4047p-6,
};
inline constexpr std::array kAiSlopeFarHigh{
    -0x1.279c66bbb5e4dp-2, -0x1.7187cf1f22998p-6, 0x1.c577e56fe5c97p-8, -0x1.03e7fedc9d38p-8,
    0x1.943eb49fcb36dp-9, -0x1.7d0b5f5c42a81p-9, 0x1.9b7c77ac7c186p-9, -0x1.ec7741c97e341p-9,
    0x1.3fa33e5d63c11p-8, -0x1.bb63f2949e3d3p-8, 0x1.4513bd11facdfp-7, -0x1.f3674ccf806abp-7,
    0x1.8f7fc7c4bc706p-6, -0x1.500a51657d66dp-5, 0x1.240a679892e9cp-4, -0x1.af0bdc9c693b9p-4,
    0x1.4a58f3c07f3c9p-3, -0x1.aa0fe63bffd5bp-1, 0x1.1287ce76a7892p+1, 0x1.621dc4ee1e167p+2,
    -0x1.2713b1d1fb9a6p+4, -0x1.4a0f3043a582fp+6, 0x1.cff75acfe4b08p+7, 0x1.dff1223a00acbp+8,
    -0x1.4a6e96043b066p+10, -0x1.aa7aa4bc6c1c5p+10, 0x1.0fbc5b027c6cp+12,
};
inline constexpr std::array kAiSlopeFarLow{
    -0x1.9a676d546aa14p-57, 0x1.060f956554dd8p-60,
};
inline constexpr Series kAiSlopeFar{0.26611328125, 0.266113, kAiSlopeFarCoarse, kAiSlopeFarHigh, kAiSlopeFarLow};

// Ai'(-t) = t^(1/4) sqrt(2) Re (P + i Q / x) exp(i (x - 3 pi / 4)): P(1 / x^2), on [0, 0.0182615].
inline constexpr std::array kAiSlopePCoarse{
    0x1.98adb4fe884c3p-2, 0x1.17d09ded64ebdp-6, -0x1.6ac0312576ff8p-6, 0x1.70ebf9809fadcp-4,
    -0x1.618403f7f9546p-1,
};
inline constexpr std::array kAiSlopePHigh{
    0x1.98adb4fe9262ap-2, 0x1.17d0b094d1308p-6, -0x1.6ac240e07d6f5p-6, 0x1.6d89c849de021p-4,
    -0x1.59960fa290cfep-1, 0x1.edec180ba0e59p+2, -0x1.d9cd4bcc035d8p+6, 0x1.1b5dd153caf1ep+11,
    -0x1.927b6f14ec345p+15, 0x1.4ba04d8a7bd24p+20, -0x1.3212477cce25ap+25, 0x1.fefde67b039cep+29,
    -0x1.f1168fe386f0cp+34, 0x1.59635e8544dbep+41, -0x1.de5b558ea92bap+46,
};
inline constexpr std::array kAiSlopePLow{
    0x1.1f775e5913a0bp-56,
};
inline constexpr Series kAiSlopeP{0.009130752373995616, 0.00913075, kAiSlopePCoarse, kAiSlopePHigh, kAiSlopePLow};

// Its Q(1 / x^2), on [0, 0.0182615].
inline constexpr std::array kAiSlopeQCoarse{
    0x1.3c800136c46fap-5, -0x1.08085a481a847p-6, 0x1.53115e8cebcebp-5, -0x1.f62ecffb44cefp-3,
    0x1.35008c22c3adep+1,
};
inline constexpr std::array kAiSlopeQHigh{
    0x1.3c8001353d95ep-5, -0x1.0808a87d89458p-6, 0x1.53165a36e9e79p-5, -0x1.ef1bc9f9a0b8p-3,
    0x1.2b73a42e6655ap+1, -0x1.00281514df742p+5, 0x1.1a5bc66c30b15p+9, -0x1.79c2cf7a07ff2p+13,
    0x1.2618b90ce3223p+18, -0x1.02f5991107c23p+23, 0x1.04fc0dbc850a8p+28, -0x1.1d3148294fc26p+33,
    0x1.b2a0f3ce89252p+37, -0x1.9bfcd525e150dp+42, 0x1.06d337c3bce8ap+50, -0x1.94565bfa122ep+55,
};
inline constexpr std::array kAiSlopeQLow{
    -0x1.d8b2fdc221e48p-59,
};
inline constexpr Series kAiSlopeQ{0.009130752373995616, 0.00913075, kAiSlopeQCoarse, kAiSlopeQHigh, kAiSlopeQLow};

// clang-format on
}  // namespace lanewise::ops::series
