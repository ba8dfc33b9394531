#include "io/inflate.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

struct tn_inflater {
    const tn_source *source;
    zip_file_t *member;
    uint32_t crc;
    uint64_t taken; /* from the source */
    struct inflate_state state;
    uint8_t input[1 << 15];
};

tn_inflater *tn_inflater_new(const tn_source *source, zip_file_t *member, uint32_t crc) {
    tn_inflater *inflater = malloc(sizeof *inflater);
    if (!inflater) {
        (void)tn_source_no_memory(source);
        return NULL;
    }
    inflater->source = source;
    inflater->member = member;
    inflater->crc = crc;
    inflater->taken = 0;
    isal_inflate_init(&inflater->state);
    /* Both have the CRC computed, and the second compares it with the one after the data. */
    inflater->state.crc_flag = member ? ISAL_GZIP_NO_HDR : ISAL_GZIP_NO_HDR_VER;
    /* A gzip file is a series of parts, and starts as if one had just ended. */
    if (!member)
        inflater->state.block_state = ISAL_BLOCK_FINISH;
    return inflater;
}

size_t tn_zip_read(const tn_source *source, zip_file_t *member, void *buffer, size_t bytes) {
    zip_int64_t got = zip_fread(member, buffer, bytes);
    if (got < 0)
        return tn_source_refuse(source, "the zip data is damaged: %s", zip_file_strerror(member));
    return (size_t)got;
}

static bool refuse_damage(const tn_inflater *inflater) {
    return tn_source_refuse(inflater->source, "the %s data is damaged",
                            inflater->member ? "zip" : "gzip");
}

/* False at the end of the input. */
static bool refill(tn_inflater *inflater) {
    const tn_source *source = inflater->source;
    /* The decoder runs far ahead if it can, though the caller may only want an array's header. */
    size_t bytes = inflater->taken == 0 ? 1024 : sizeof inflater->input;
    if (inflater->member) {
        bytes = tn_zip_read(source, inflater->member, inflater->input, bytes);
    } else {
        bytes = source->size - inflater->taken < bytes ? source->size - inflater->taken : bytes;
        if (!tn_source_read(source, inflater->taken, inflater->input, bytes))
            return false;
    }
    inflater->taken += bytes;
    inflater->state.next_in = inflater->input;
    inflater->state.avail_in = (uint32_t)bytes;
    return bytes > 0;
}

/* For a decoder that has stopped short. With input left over, it would never go on. */
static bool feed(tn_inflater *inflater) {
    if (inflater->state.avail_in > 0)
        return refuse_damage(inflater);
    return refill(inflater) || tn_source_refuse(inflater->source, "the file is cut short");
}

/* False if no other part follows. isal_inflate could skip the header by itself, but loses track of
 * one that comes in two reads. */
static bool start_next_part(tn_inflater *inflater) {
    struct inflate_state *state = &inflater->state;
    if (inflater->member)
        return state->crc != inflater->crc && refuse_damage(inflater);
    if (state->avail_in == 0 && !refill(inflater))
        return false;
    isal_inflate_reset(state);
    struct isal_gzip_header header;
    isal_gzip_header_init(&header);
    int code;
    while ((code = isal_read_gzip_header(state, &header)) == ISAL_END_INPUT)
        if (!feed(inflater))
            return false;
    return code == ISAL_DECOMP_OK || refuse_damage(inflater);
}

size_t tn_inflate(tn_inflater *inflater, void *buffer, uint32_t bytes) {
    struct inflate_state *state = &inflater->state;
    state->next_out = buffer;
    state->avail_out = bytes;
    while (state->avail_out > 0 &&
           (state->block_state != ISAL_BLOCK_FINISH || start_next_part(inflater))) {
        if (isal_inflate(state) != ISAL_DECOMP_OK)
            return refuse_damage(inflater);
        if (state->avail_out > 0 && state->block_state != ISAL_BLOCK_FINISH && !feed(inflater))
            return 0;
    }
    return bytes - state->avail_out;
}
