/* The kernels of one lane. Compiled per lane and instruction set, with TN_LANE_<dtype> choosing
 * the lane and TN_SUFFIX naming the table.
 *
 * The first header defines `scalar`, a vector `vec` of WIDTH of them, and their basic operations.
 * The loops are written once in those terms. */
#if defined(TN_LANE_F32) || defined(TN_LANE_F64)
#include "kernels/lane/maths.h"

#include "kernels/lane/division.h"
#include "kernels/lane/dots.h"
#include "kernels/lane/draw.h"
#include "kernels/lane/move.h"
#include "kernels/lane/softmax_columns.h"
#include "kernels/lane/sort.h"
#include "kernels/lane/tile.h"
#include "kernels/lane/training/table.h"
#elif defined(TN_LANE_C64) || defined(TN_LANE_C128)
#include "kernels/lane/complex.h"
#else
#include "kernels/lane/integer.h"
#endif

/* Narrower integers are added up and multiplied in 64 bits. */
#if !defined(TN_LANE_U8) && !defined(TN_LANE_I32)
#define TAKES_TOTALS
#endif

#include "kernels/lane/accumulate.h"
#include "kernels/lane/fold.h"
#include "kernels/lane/map.h"
#ifndef COMPLEX_LANE
#include "kernels/lane/extremes.h"
#endif
#if defined(TN_LANE_F32) && defined(__AVX2__) && defined(__F16C__)
#include "kernels/lane/halves.h"
#endif

#define FOLD_ENTRY(name) \
    .fold_each_row[TN_FOLD_##name] = each_row_##name, .fold_rows[TN_FOLD_##name] = rows_##name

/* clang-format off */
const tn_lane TN_JOIN(tn_lane_, TN_SUFFIX) = {
    .dtype = LANE_DTYPE,
    .map = {
#define FUNCTION(id, name, form, typing, floats, integers, complexes, derivative) \
        [TN_FN_##id] = THIS_FAMILY(ENTRY_##floats, ENTRY_##integers, ENTRY_##complexes)(map_##id),
#include "kernels/functions.h"
    },
    .add_at = add_at,
#ifdef TAKES_TOTALS
    .cumsum = cumsum,
    .cumsum_down = cumsum_down,
    FOLD_ENTRY(SUM),
    FOLD_ENTRY(PROD),
#endif
#ifndef COMPLEX_LANE
    FOLD_ENTRY(MAX),
    FOLD_ENTRY(MIN),
    .argmax = argmax,
    .argmin = argmin,
#endif
#if defined(TN_LANE_I32) || defined(TN_LANE_I64)
    .multiply = multiply,
#endif
#ifdef VECTOR_BYTES
    .width = WIDTH,
    .tile_vectors = TILE_VECTORS,
    .tile_rows = TILE_ROWS,
    .tiles = {EACH_TILE(TILE_ENTRY)},
    .dots = {EACH_DOTS(DOTS_ENTRY)},
    .dot_rows = DOT_ROWS,
    .move = move,
    .pack = pack,
    .stream = stream,
    .sort = sort,
    .softmax = softmax,
    .log_softmax = log_softmax,
    .survey_band = survey_band,
    .join_bands = join_bands,
    .finish_band = finish_band,
    .softmax_slope = softmax_slope,
    .all_finite = all_finite,
    .philox = philox,
    .uniform = uniform,
    .normal = normal,
    .training = &training_kernels,
#endif
#ifdef HALF_KERNELS
    .halves = half_kernels,
#endif
};
/* clang-format on */
