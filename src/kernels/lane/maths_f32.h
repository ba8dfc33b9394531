/* What the inline f32 functions for x86 share. bench/maths.c times those functions against SLEEF
 * and checks them on every f32. All their polynomials are minimax fits of the relative error, with
 * one coefficient after another rounded to f32 and the rest fitted again. */
#ifndef TN_KERNELS_LANE_MATHS_F32_H
#define TN_KERNELS_LANE_MATHS_F32_H

#include "kernels/lane/vector.h"

typedef uint32_t bits __attribute__((vector_size(VECTOR_BYTES)));

/* ln 2 in two parts. The first is short, so that its product with an exponent is exact. */
#define LN2_HEAD 0.693359375F
#define LN2_TAIL (-2.12194440e-4F)

TN_INLINE vec polynomial(vec x, const float *coefficients, int count) {
    vec sum = splat(coefficients[count - 1]);
    UNROLL
    for (int i = count - 2; i >= 0; i--)
        sum = multiply_add(sum, x, splat(coefficients[i]));
    return sum;
}

/* a - n ln 2 */
TN_INLINE vec less_doublings(vec a, vec n) {
    return multiply_add(n, splat(-LN2_TAIL), multiply_add(n, splat(-LN2_HEAD), a));
}

/* The entries that the low four bits of each lane pick. */
TN_INLINE vec look_up(const float table[16], bits index) {
#ifdef __AVX512F__
    return _mm512_permutexvar_ps((__m512i)index, load(table));
#else
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(load(table), (__m256i)index),
                            _mm256_permutevar8x32_ps(load(table + 8), (__m256i)index),
                            (vec)(index << 28));
#endif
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

#endif
