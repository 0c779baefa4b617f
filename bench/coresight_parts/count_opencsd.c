/* usage: count_opencsd FRAMES CODE ADDRESS
 * Decodes ETMv4 source 16 with libopencsd, formats nothing, and prints how many ranges and
 * instructions there were. The registers are those in bench/coresight.py. */
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long long ranges, instructions;

static ocsd_datapath_resp_t count(const void *context, const ocsd_trc_index_t index,
                                  const uint8_t id, const ocsd_generic_trace_elem *element)
{
    (void)context, (void)index, (void)id;
    if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE) {
        ranges++;
        instructions += element->num_instr_range;
    }
    return OCSD_RESP_CONT;
}

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "count_opencsd: failed: %s\n", what);
        exit(1);
    }
}

static uint8_t *read_file(const char *path, uint32_t *size)
{
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, path);
    *size = (uint32_t)ftell(file);
    uint8_t *bytes = malloc(*size);
    require(bytes && fseek(file, 0, SEEK_SET) == 0 && fread(bytes, 1, *size, file) == *size, path);
    fclose(file);
    return bytes;
}

int main(int argc, char **argv)
{
    require(argc == 4, "usage: count_opencsd FRAMES CODE ADDRESS");
    uint32_t frames_size, code_size;
    uint8_t *frames = read_file(argv[1], &frames_size), *code = read_file(argv[2], &code_size);
    const ocsd_etmv4_cfg config = {.reg_idr0 = 0x28000EA1,
                                   .reg_idr1 = 0x4100F403,
                                   .reg_idr2 = 0x488,
                                   .reg_configr = 1,
                                   .reg_traceidr = 16,
                                   .arch_ver = ARCH_V8,
                                   .core_prof = profile_CortexA};
    dcd_tree_handle_t tree =
        ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED, OCSD_DFRMTR_FRAME_MEM_ALIGN);
    unsigned char id;
    require(tree &&
                ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, OCSD_CREATE_FLG_FULL_DECODER,
                                       &config, &id) == OCSD_OK &&
                ocsd_dt_add_buffer_mem_acc(tree, strtoull(argv[3], NULL, 0), OCSD_MEM_SPACE_ANY,
                                           code, code_size) == OCSD_OK &&
                ocsd_dt_set_gen_elem_outfn(tree, count, NULL) == OCSD_OK,
            "setting up the decoder");
    for (uint32_t at = 0, used = 0; at < frames_size; at += used)
        require(OCSD_DATA_RESP_IS_CONT(ocsd_dt_process_data(tree, OCSD_OP_DATA, at,
                                                            frames_size - at, frames + at, &used)),
                "decoding");
    ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
    printf("%llu %llu\n", ranges, instructions);
    ocsd_destroy_dcd_tree(tree);
    free(frames);
    free(code);
    return 0;
}
