/* The hottest f32 functions with AVX-512, where a table of sixteen fits in a register. */
#ifndef TN_KERNELS_LANE_MATHS_AVX512_H
#define TN_KERNELS_LANE_MATHS_AVX512_H

#include "kernels/lane/maths_f32.h"

/* Adding this rounds to a sixteenth, and leaves the sixteenths in the low bits. */
#define SIXTEENTHS 0x1.8p19F

/* 2^n e^r, with n in sixteenths: the table has the fraction of n, and scalef takes the rest. */
TN_INLINE vec exponential(vec a) {
    static const float sixteenth_powers[16] = {1,           1.04427378F, 1.09050773F, 1.13878863F,
                                               1.18920712F, 1.24185781F, 1.29683955F, 1.35425555F,
                                               1.41421356F, 1.47682615F, 1.54221083F, 1.61049033F,
                                               1.68179283F, 1.75625216F, 1.83400809F, 1.91520656F};
    static const float fit[] = {1, 0.500016212F, 0.166670099F};
    a = below(splat(89), above(splat(-104), a));
    vec shifted = multiply_add(a, splat((float)M_LOG2E), splat(SIXTEENTHS));
    vec n = shifted - SIXTEENTHS;
    vec rest = less_doublings(a, n);
    vec power = look_up(sixteenth_powers, (bits)shifted);
    return _mm512_scalef_ps(
        multiply_add(polynomial(rest, fit, TN_LENGTH(fit)), rest * power, power), n);
}

TN_INLINE vec decay(vec a) {
    return exponential(a);
}

/* Splits a into 2^exponent * m with m near 1, and returns log(m). The mantissa is divided by the
 * nearest of the centres 1, 17/16, ... 2; from 3/2 on, they count as half that, one exponent up.
 * Each centre is nudged so that its logarithm is almost exactly an f32. */
TN_INLINE vec reduced_logarithm(vec a, vec *exponent) {
    static const float inverse_centres[32] = {1,
                                              0.941176474F,
                                              0.888888896F,
                                              0.842105269F,
                                              0.800000012F,
                                              0.761887014F,
                                              0.727272749F,
                                              0.695634484F,
                                              0.666666687F,
                                              0.639999986F,
                                              0.615384579F,
                                              0.592610419F,
                                              0.571446478F,
                                              0.551724195F,
                                              0.533333361F,
                                              0.516111135F,
                                              0.5F};
    static const float centre_logarithms[32] = {0,
                                                0.0606246181F,
                                                0.117783025F,
                                                0.171850249F,
                                                0.223143533F,
                                                0.27195701F,
                                                0.318453699F,
                                                0.362930924F,
                                                -0.287682116F,
                                                -0.246860057F,
                                                -0.207639307F,
                                                -0.169929117F,
                                                -0.133562729F,
                                                -0.0984401777F,
                                                -0.0645385757F,
                                                -0.0317140222F,
                                                0};
    static const float fit[] = {-0.49999997F, 0.333495229F, -0.250177264F};
    vec mantissa = _mm512_getmant_ps(a, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_nan);
    __m512i centre = (__m512i)(mantissa + (SIXTEENTHS - 1));
    __mmask16 high = _mm512_test_epi32_mask(centre, _mm512_set1_epi32(8 | 16));
    *exponent = _mm512_getexp_ps(a);
    *exponent = _mm512_mask_add_ps(*exponent, high, *exponent, splat(1));
    vec inverse = _mm512_permutex2var_ps(load(inverse_centres), centre, load(inverse_centres + 16));
    vec known =
        _mm512_permutex2var_ps(load(centre_logarithms), centre, load(centre_logarithms + 16));
    vec rest = multiply_add(mantissa, inverse, splat(-1));
    return multiply_add(polynomial(rest, fit, TN_LENGTH(fit)), rest * rest, rest + known);
}

/* An odd function that is 1 from 12 on, in two pieces per power of two from 1/16 up; the first
 * piece reaches down to 0. Row 0 holds each piece's centre, and the others the coefficients about
 * it. The columns are in the order of bits 22 to 25 of the argument. */
typedef float pieces[8][16];

TN_INLINE vec piecewise(const pieces table, vec a) {
    vec size = below(splat(12), magnitude(a));
    bits piece = (bits)above(size, splat(0x1p-4F)) >> 22;
    vec offset = size - look_up(table[0], piece);
    vec sum = look_up(table[7], piece);
    UNROLL
    for (int row = 6; row > 0; row--)
        sum = multiply_add(sum, offset, look_up(table[row], piece));
    return with_sign(sum, a);
}

static const pieces erf_pieces = {
    {2.5F, 3.5F, 0, 0, 0, 0, 0, 0.109375F, 0.15625F, 0.21875F, 0.3125F, 0.4375F, 0.625F, 0.875F,
     1.25F, 1.75F},
    {0.999593019F, 0.999999285F, 1, 1, 1, 1, 0, 0.122926094F, 0.174884886F, 0.242951706F,
     0.341468632F, 0.463898122F, 0.623240888F, 0.784075081F, 0.92290014F, 0.986671686F},
    {0.00217888341F, 5.39922212e-06F, 0, 0, 0, 0, 1.12837923F, 1.11496091F, 1.10116446F,
     1.07565594F, 1.02339542F, 0.931812167F, 0.763499558F, 0.524745047F, 0.236521125F,
     0.0527749956F},
    {-0.00544378674F, -2.04854914e-05F, 0, 0, 0, 0, -3.07523915e-05F, -0.121968709F, -0.172071546F,
     -0.235233217F, -0.319806337F, -0.407609344F, -0.477193505F, -0.459174395F, -0.295654297F,
     -0.0923587829F},
    {0.00832790975F, 4.10549874e-05F, 0, 0, 0, 0, -0.373511732F, -0.362780422F, -0.34939748F,
     -0.323988289F, -0.274445266F, -0.191646293F, -0.055682499F, 0.0929166079F, 0.167531043F,
     0.0901666433F},
    {-0.0086526135F, -5.26112563e-05F, 0, 0, 0, 0, -0.0779676288F, 0.269448638F, 0.118918262F,
     -0.057653185F, 0.146784812F, 0.139578313F, 0.177465841F, 0.116140641F, -0.00604314497F,
     -0.0480246171F},
    {0.0063147936F, 0.00010172445F, 0, 0, 0, 0, 1.06263006F, 0.33766371F, 0.351650268F,
     -0.217179209F, 0.0501418561F, 0.0066037639F, -0.0264819358F, -0.0663298666F, -0.0468874909F,
     0.00611429289F},
    {-0.00263662892F, -0.000123400459F, 0, 0, 0, 0, -4.05373192F, -551.01947F, -20.6373577F,
     111.030739F, 0.353541702F, 6.22138786F, -0.0816720873F, -0.166708663F, 0.0197764095F,
     0.0083553372F}};

TN_INLINE vec error_function(vec a) {
    return piecewise(erf_pieces, a);
}

static const pieces tanh_pieces = {
    {2.5F, 3.5F, 5.0F, 7.0F, 10.0F, 0, 0, 0.109375F, 0.15625F, 0.21875F, 0.3125F, 0.4375F, 0.625F,
     0.875F, 1.25F, 1.75F},
    {0.986614287F, 0.998177886F, 0.999909222F, 0.999998331F, 1, 1, 0, 0.108940929F, 0.154990733F,
     0.215326339F, 0.302709728F, 0.411570042F, 0.554599702F, 0.703905582F, 0.848283648F,
     0.941375554F},
    {0.0265922509F, 0.00364088453F, 0.000181832409F, 3.32610739e-06F, 8.24534307e-09F, 0, 1,
     0.988131881F, 0.975977898F, 0.95363456F, 0.908366799F, 0.830610037F, 0.692419112F, 0.5045169F,
     0.280414879F, 0.113812096F},
    {-0.026235858F, -0.00363385165F, -0.000181846277F, -3.23435847e-06F, -2.59169681e-08F, 0,
     -9.4203898e-09F, -0.107595555F, -0.151305884F, -0.205331415F, -0.274968147F, -0.341797113F,
     -0.38399443F, -0.355108678F, -0.237872213F, -0.1071437F},
    {0.0170185361F, 0.00241285469F, 0.000118911143F, 2.20676066e-06F, 5.05441822e-09F, 0,
     -0.333331913F, -0.317622781F, -0.302090824F, -0.273606718F, -0.219524622F, -0.136063263F,
     -0.0178119745F, 0.0818133205F, 0.108318798F, 0.0629231408F},
    {-0.00805293862F, -0.00120072218F, -5.94330486e-05F, -1.32235857e-06F, 8.7456673e-09F, 0,
     -6.99453594e-05F, -0.482168227F, 0.193658605F, 0.0986323431F, 0.156146675F, 0.133093253F,
     0.134559035F, 0.0569008328F, -0.0125632556F, -0.0233774055F},
    {0.00288425502F, 0.000486806821F, 2.8419201e-05F, 4.93169068e-07F, 1.63688696e-09F, 0,
     0.134839088F, -0.402462035F, 0.356321067F, 0.0206992961F, 0.0388297327F, -0.038873855F,
     -0.0562524125F, -0.0593098551F, -0.0196037404F, 0.00356308417F},
    {-0.000694210117F, -0.000150481239F, -9.43711711e-06F, -3.09402459e-08F, -2.33838482e-09F, 0,
     -0.014744129F, 1459.1283F, -61.0822258F, 18.423233F, 0.225724399F, 5.92319345F, 0.109060548F,
     0.174125418F, 0.0149320094F, 0.000667058164F}};

TN_INLINE vec hyperbolic_tangent(vec a) {
    return piecewise(tanh_pieces, a);
}

#endif
