/* Made by: python tools/fit_polynomials.py > lanes/coefficients.h
 * Lowest power first. Errors are those of the fit, before any rounding of a step. */
#pragma once
/* clang-format off */

#define SB_ERFCX_SHIFT 2.5
#define SB_RADIUS_UNIT 0x1.62e43p-23F

/* e^r = 1 + r + r^2 P(r), |r| <= ln(2) / 2 */
#define SB_EXP_FIT32 /* error 1.4e-08 */ \
    0x1.fffffep-2F, 0x1.5554aep-3F, 0x1.555722p-5F, \
    0x1.1228bep-7F, 0x1.6b6504p-10F
#define SB_EXP_FIT64 /* error 3.0e-19 */ \
    0x1.p-1, 0x1.5555555555559p-3, 0x1.555555555554cp-5, \
    0x1.111111110f65bp-7, 0x1.6c16c16c1b325p-10, 0x1.a01a01afff406p-13, \
    0x1.a01a018b42992p-16, 0x1.71ddf81dc16bbp-19, 0x1.27e5198d2f157p-22, \
    0x1.af5f0dedded8p-26, 0x1.1f1017eaef034p-29

/* ln(1 + f) = f + f^2 P(f), sqrt(1/2) <= 1 + f <= sqrt(2) */
#define SB_LOG_FIT32 /* error 3.4e-08 */ \
    -0x1.p-1F, 0x1.555702p-2F, -0x1.00028ap-2F, \
    0x1.98cb16p-3F, -0x1.53b8c8p-3F, 0x1.3231b2p-3F, \
    -0x1.22c258p-3F, 0x1.5c710ep-4F
#define SB_LOG_FIT64 /* error 1.0e-17 */ \
    -0x1.0000000000004p-1, 0x1.555555555551p-2, -0x1.fffffffffda9p-3, \
    0x1.99999999a3844p-3, -0x1.55555556fd30fp-3, 0x1.249249215cc14p-3, \
    -0x1.fffffeeb71db3p-4, 0x1.c71c723e33787p-4, -0x1.9999ca99296e5p-4, \
    0x1.745d38c9847bap-4, -0x1.55504c5d2b7ddp-4, 0x1.3b0ba57759cp-4, \
    -0x1.24df13b190715p-4, 0x1.11cf9e827ba59p-4, -0x1.fb2f45c71fd4p-5, \
    0x1.d003028e24a6bp-5, -0x1.d2ea6f00a9a2bp-5, 0x1.0b5ff89ef2442p-4, \
    -0x1.e714d5c6368fdp-5, 0x1.a46bf1d405bf1p-6

/* sin(pi t) = t P(t^2), |t| <= 1/2 */
#define SB_SIN_PI_FIT32 /* error 2.8e-08 */ \
    0x1.921fb6p+1F, -0x1.4abbd8p+2F, 0x1.466b28p+1F, \
    -0x1.328054p-1F, 0x1.407faap-4F
#define SB_SIN_PI_FIT64 /* error 3.9e-17 */ \
    0x1.921fb54442d18p+1, -0x1.4abbce625be39p+2, 0x1.466bc67759fcap+1, \
    -0x1.32d2cce5e6546p-1, 0x1.5078346aa719fp-4, -0x1.e307419cd9ba5p-8, \
    0x1.e8f020c9c7e5bp-12, -0x1.6f04b22f4ceeap-16, 0x1.8f8d070c38947p-21

/* cos(pi t) = 1 + t^2 P(t^2), |t| <= 1/2 */
#define SB_COS_PI_FIT32 /* error 5.4e-08 */ \
    -0x1.3bd3bp+2F, 0x1.03bd9ep+2F, -0x1.5502d2p+0F, \
    0x1.c2a53p-3F
#define SB_COS_PI_FIT64 /* error 5.5e-18 */ \
    -0x1.3bd3cc9be45dcp+2, 0x1.03c1f081b59a7p+2, -0x1.55d3c7e3c0266p+0, \
    0x1.e1f506815e272p-3, -0x1.a6d1efd023277p-6, 0x1.f9d2561c35bd5p-10, \
    -0x1.b695b5d772851p-14, 0x1.167c22aeef94p-18

/* -2^23 log2(1 + f) = f P(f), sqrt(1/2) <= 1 + f <= sqrt(2) */
#define SB_FIELD_LOG_FIT32 /* error 3.2e-08 */ \
    -0x1.715476p+23F, 0x1.715476p+22F, -0x1.ec7378p+21F, \
    0x1.71588cp+21F, -0x1.26d83ep+21F, 0x1.ea0368p+20F, \
    -0x1.ba3b3cp+20F, 0x1.a4466ap+20F, -0x1.f657b8p+19F

/* sqrt(2^-22 ln(2) / (c + d)) = 1 + P(d), |d| <= c / 16, c = SB_RADIUS_UNIT */
#define SB_ROOT_FIT32 /* error 1.5e-08 */ \
    -0x1.8434a2p-30F, -0x1.71543ep+21F, 0x1.8f9f2ep+43F, \
    -0x1.e24a5cp+65F, 0x1.30718p+88F

/* erfcx(z) = P(t) / (z + c), t = (z - c) / (z + c), c = SB_ERFCX_SHIFT */
#define SB_ERFCX_FIT32 /* error 1.3e-07 */ \
    0x1.0dd506p+0F, -0x1.9bfb72p-1F, 0x1.d0d05ap-2F, \
    -0x1.5eb1f8p-3F, 0x1.cfd3cep-6F, 0x1.1147dap-7F, \
    -0x1.312cfep-8F, -0x1.740d14p-12F, 0x1.010d02p-11F, \
    0x1.1bd71p-22F
#define SB_ERFCX_FIT64 /* error 5.3e-17 */ \
    0x1.0dd50785280a5p+0, -0x1.9bfb53c4039d6p-1, 0x1.d0cedcb8c8fd5p-2, \
    -0x1.5eb8eba1dff7p-3, 0x1.d0acf69203a66p-6, 0x1.1305f565b542cp-7, \
    -0x1.3bcdce3d042aep-8, -0x1.cc8b12afa94f3p-12, 0x1.7069f51a67c27p-11, \
    0x1.e91f229e3e72ap-15, -0x1.d84c9a97050cdp-14, -0x1.47b26fab6792ep-16, \
    0x1.3217ea138488ap-16, 0x1.c53f6442f0ddap-18, -0x1.391378bf57f6ap-19, \
    -0x1.07268afc99ed4p-19, -0x1.930d66779d47ep-28, 0x1.dbe96b644f9d7p-22, \
    0x1.291c4583a5ff5p-23, -0x1.1029b72b10a0bp-24, -0x1.c8962bec06fa3p-25, \
    -0x1.7699139128ac7p-32, 0x1.7fbc61abcc70ep-27, 0x1.4ef7cc81fc53dp-29, \
    -0x1.30bf6edefb19cp-30, -0x1.b292a159bca97p-32

/* erfcx(z) = (2 + u P(u)) / (z + 2), u = z / (z + 2); the error counts 1 + 30 erfc(z) times */
#define SB_CENTRAL_ERFCX_FIT32 /* error 8.1e-07 */ \
    -0x1.41bad4p+1F, 0x1.f21594p-1F, 0x1.b43a86p-2F, \
    -0x1.c1812p-3F, -0x1.834c8ep-4F, -0x1.d60bbp-3F, \
    0x1.4de51p-2F, -0x1.a87f1ep-4F

/* The normal quantile of p = P(t) - r, r = sqrt(-2 ln p), t = (r - 2) / (r + 2) */
#define SB_QUANTILE_FIT32 /* error 1.6e-08 */ \
    0x1.cc059ep-1F, -0x1.f4cc7ap-1F, 0x1.3adc24p-2F, \
    -0x1.f73a9ap-3F, 0x1.2448c2p-3F, -0x1.134ed4p-3F, \
    0x1.838e76p-4F, -0x1.83108ap-4F, 0x1.231942p-4F, \
    -0x1.5dcac8p-5F
#define SB_QUANTILE_FIT64 /* error 2.5e-17 */ \
    0x1.cc059e87643fap-1, -0x1.f4cc7a68a8b7fp-1, 0x1.3adb9b6957e0dp-2, \
    -0x1.f738270848c26p-3, 0x1.246f040b6ace9p-3, -0x1.13d91da3ebf5p-3, \
    0x1.80408cad1a548p-4, -0x1.6f5f977f4a05bp-4, 0x1.1a9d64b7f6daep-4, \
    -0x1.11fefe8004b01p-4, 0x1.bb7d9d7c9d88cp-5, -0x1.b222d273d8165p-5, \
    0x1.6bea68759130dp-5, -0x1.65446b7a63843p-5, 0x1.3360df2a056fdp-5, \
    -0x1.36f7a1b4b8042p-5, 0x1.1ae4bd142205fp-5, -0x1.d2b2c1b873781p-6, \
    0x1.173e1cabb911fp-7, -0x1.8d96182315193p-7, 0x1.4388910041e3ap-4, \
    -0x1.5b31aaff6a0dfp-3, 0x1.46beaef8a86adp-3, -0x1.f698e79ac003ap-5

/* sqrt(2) erfinv(v erf(sqrt(2))) = v P(t) / Q(t), t = 1 - v^2; Q's terms come last */
#define SB_TWO_SIGMA_FIT32 /* error 1.2e-07 */ \
    0x1.fffffcp+0F, 0x1.7fa5e4p+4F, 0x1.219662p+6F, \
    0x1.9c8cf2p+5F, 0x1.0453c8p+2F, 0x1.p+0F, \
    0x1.b65c98p+3F, 0x1.992286p+5F, 0x1.a6ffacp+5F, \
    0x1.40d0b2p+3F
#define SB_TWO_SIGMA_FIT64 /* error 1.3e-17 */ \
    0x1.p+1, 0x1.117a1ffbcfd43p+6, 0x1.d55c94eb6f10dp+9, \
    0x1.a0efd12c43fbep+12, 0x1.9d378a9175713p+14, 0x1.cd54e1b395acap+15, \
    0x1.1902c6ef82c1p+16, 0x1.5b0fb7a2cb3bdp+15, 0x1.7ae4065a5e5c9p+13, \
    0x1.1501dd80fa9bap+10, 0x1.de505ef0b7654p+3, 0x1.p+0, \
    0x1.1f27eaf6bd47ep+5, 0x1.05203562da622p+9, 0x1.f17f30efa7c05p+11, \
    0x1.0c93909e4b283p+14, 0x1.4dbcbfe0df086p+15, 0x1.d26497ff1d7e9p+15, \
    0x1.59a581df5449ep+15, 0x1.e82edc4c8bfe8p+13, 0x1.0cc39bb971fd9p+11, \
    0x1.20684f8f57c62p+6

/* ln k! = ln(sqrt(2 pi k) (k / e)^k) + P(1 / k^2) / k, k = 1, 2, ... */
#define SB_STIRLING_FIT64 /* error 3.0e-16 */ \
    0x1.5555555555458p-4, -0x1.6c16c162c60c1p-9, 0x1.a019dc8dbdf82p-11, \
    -0x1.3804c61b6d373p-11, 0x1.b66f2f418efaep-11, -0x1.cf5995b90b7e7p-10, \
    0x1.099ae161e492p-8, -0x1.9c99edca300a6p-8, 0x1.c85962ac56d2fp-9

/* clang-format on */
