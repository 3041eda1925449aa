/* Made by: python tools/fit_polynomials.py elementwise > ops/elementwise/coefficients.h
 * Lowest power first. Errors are those of the fit, before any rounding of a step. */
#pragma once
/* clang-format off */

/* 2 atanh(s) = 2 s + s^3 (2/3 + s^2 P(s^2)), |s| <= 0.172 */
#define SB_ATANH_FIT32 /* error 9.1e-12 */ \
    0x1.999a04p-2F, 0x1.24510ap-2F, 0x1.dfe2cap-3F
#define SB_ATANH_FIT64 /* error 1.3e-20 */ \
    0x1.9999999999b55p-2, 0x1.2492492453d79p-2, 0x1.c71c7232ad05fp-3, \
    0x1.745ce826d8875p-3, 0x1.3b1f39e11fe5cp-3, 0x1.0f78f8f3c4e45p-3, \
    0x1.0e822399e2dddp-3

/* sin(x) = x + x^3 P(x^2), |x| <= 0.79 */
#define SB_SIN_FIT32 /* error 2.0e-10 */ \
    -0x1.555556p-3F, 0x1.111164p-7F, -0x1.a04826p-13F, \
    0x1.77c25cp-19F
#define SB_SIN_FIT64 /* error 1.2e-19 */ \
    -0x1.5555555555555p-3, 0x1.111111111108cp-7, -0x1.a01a01a00723dp-13, \
    0x1.71de3a40967f5p-19, -0x1.ae643e020563fp-26, 0x1.61152ce6468fbp-33, \
    -0x1.a5a53bb915444p-41

/* cos(x) = 1 - x^2 / 2 + x^4 P(x^2), |x| <= 0.79 */
#define SB_COS_FIT32 /* error 1.1e-10 */ \
    0x1.55554ap-5F, -0x1.6c0c24p-10F, 0x1.99e5c8p-16F
#define SB_COS_FIT64 /* error 6.0e-20 */ \
    0x1.555555555554ap-5, -0x1.6c16c16c14e2cp-10, 0x1.a01a019c62da7p-16, \
    -0x1.27e4f7d2e990dp-22, 0x1.1ee9c76e712f8p-29, -0x1.8f9c0fe672385p-37

/* tanh(x) = x + x^3 P(x^2), |x| <= 1 */
#define SB_TANH_FIT32 /* error 5.1e-09 */ \
    -0x1.55553ap-2F, 0x1.110b9cp-3F, -0x1.b95b52p-5F, \
    0x1.5fe224p-6F, -0x1.03ecb8p-7F, 0x1.2c5384p-9F, \
    -0x1.74db72p-12F
#define SB_TANH_FIT64 /* error 1.1e-18 */ \
    -0x1.555555555554ep-2, 0x1.1111111110a71p-3, -0x1.ba1ba1b9d7e25p-5, \
    0x1.664f4877b2a99p-6, -0x1.226e34491b22p-7, 0x1.d6d3ad275d5c8p-9, \
    -0x1.7da1ca5b58693p-10, 0x1.354addea0390bp-11, -0x1.f4da6c8977c46p-13, \
    0x1.938c46001c522p-14, -0x1.3f23323cd162cp-15, 0x1.de8176c2471abp-17, \
    -0x1.3e6b039cbdfdep-18, 0x1.53a77fcb2804ap-20, -0x1.f0e162a5375e6p-23, \
    0x1.6a9008d9be8a9p-26

/* erf(z) = z + z P(z^2), |z| <= 1 */
#define SB_ERF_FIT32 /* error 1.5e-09 */ \
    0x1.06eba8p-3F, -0x1.81273ep-2F, 0x1.ce2cfp-4F, \
    -0x1.b7f858p-6F, 0x1.53ff92p-8F, -0x1.a3c95cp-11F, \
    0x1.48edeep-14F
#define SB_ERF_FIT64 /* error 1.1e-17 */ \
    0x1.06eba8214db69p-3, -0x1.812746b0379fdp-2, 0x1.ce2f21a04361p-4, \
    -0x1.b82ce312ab114p-6, 0x1.565bcd126eb03p-8, -0x1.c02db49267ac7p-11, \
    0x1.f9a334289efeap-14, -0x1.f4d31e13b86f4p-17, 0x1.b9ed791a90f17p-20, \
    -0x1.5f8e89288ca2ap-23, 0x1.fc0fdaf91b897p-27, -0x1.453261200b184p-30, \
    0x1.2600810671331p-34

/* -ln erfc(z) = z + z P(z - 1), 1 <= z <= 4 */
#define SB_ERF_TAIL_FIT32 /* error 2.9e-09 */ \
    0x1.b2ff7ep-1F, 0x1.94273ap-1F, 0x1.b8538p-5F, \
    -0x1.904804p-7F, 0x1.243cfep-9F, -0x1.23b25ap-12F, \
    0x1.1a1b5ap-16F

/* -ln erfc(z) = z + z P(z - 1), 1 <= z <= 6 */
#define SB_ERF_TAIL_FIT64 /* error 2.7e-18 */ \
    0x1.b2ff7e4f54542p-1, 0x1.942741b25c3bep-1, 0x1.b847f67cca11p-5, \
    -0x1.8f40178043548p-7, 0x1.19d90dcd4f561p-9, -0x1.699a44ae81805p-13, \
    -0x1.1034cf8987f17p-14, 0x1.44094fb8ae533p-15, -0x1.81646dd298953p-17, \
    0x1.ff8679007dddep-20, 0x1.f3f9221dc7a5p-24, -0x1.dc80472618aa4p-23, \
    0x1.9d1ae67abaccdp-24, -0x1.e1738fb090317p-26, 0x1.a5c4b68794d54p-28, \
    -0x1.1957d1a8d0f76p-30, 0x1.16b97a5e5b619p-33, -0x1.82ee95f7474b4p-37, \
    0x1.4f68a64a89644p-41, -0x1.10a5ab70b51abp-46

/* ln erfc(z) = P(q) - z^2 - ln(1 + 2 z), q = (z - 2) / (z + 2), 0.45 <= z <= 30 */
#define SB_LOG_ERFC_FIT32 /* error 5.5e-09 */ \
    0x1.f4baa8p-3F, -0x1.298be6p-4F, -0x1.0fae3p-3F, \
    0x1.e6fd3cp-4F, -0x1.5a52a6p-5F, 0x1.ba4aecp-8F, \
    -0x1.89a73cp-8F, 0x1.989e46p-8F, -0x1.241bdap-9F, \
    0x1.63c932p-11F, -0x1.b10fb6p-11F, 0x1.80c252p-12F
#define SB_LOG_ERFC_FIT64 /* error 3.2e-18 */ \
    0x1.f4baa892dc6e7p-3, -0x1.298bf0f4291e9p-4, -0x1.0fae4ff5ad1f7p-3, \
    0x1.e6ff15594b562p-4, -0x1.5a4c414af3934p-5, 0x1.b8dd5ce4f16e6p-8, \
    -0x1.8a559f9965a3bp-8, 0x1.9fd1ba5ad00bbp-8, -0x1.265b6e0a654a2p-9, \
    0x1.d3bbb24d8a5ecp-12, -0x1.6e294d5e58c7ap-11, 0x1.084db930bb40dp-11, \
    -0x1.cd58e7ee43692p-14, 0x1.20386b4d0e493p-14, -0x1.6976ba08cd0f1p-14, \
    0x1.05fd1cd35cfc9p-15, -0x1.2e90da282efb2p-17, 0x1.ae282700cb4bdp-17, \
    -0x1.d63288de28f33p-18, 0x1.2229021316a47p-19, -0x1.03a52a2388ee9p-19, \
    0x1.0b2a3f32a135bp-20, -0x1.8d68a08b4f0ccp-22, 0x1.2a873fbe5fc23p-21, \
    -0x1.aa278fa3ade05p-22, 0x1.823900ffb4d67p-24

/* 2 / pi in words of 64 bits, of which the first is its whole part */
#define SB_TWO_OVER_PI_WORDS \
    0x0000000000000000, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0, 0xDB6295993C439041, \
    0xFE5163ABDEBBC561, 0xB7246E3A424DD2E0, 0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, \
    0xE88235F52EBB4484, 0xE99C7026B45F7E41, 0x3991D639835339F4, 0x9C845F8BBDF9283B, \
    0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7, 0x4F463F669E5FEA2D, \
    0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA, 0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB

/* clang-format on */
