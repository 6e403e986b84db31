#include "collectors/cubin/file/cubin_header.h"

#include "collectors/cubin/file/elf_file.h"

int cubin_architecture(struct bytes image) {
    Elf64_Ehdr header;
    if (!bytes_start_with(image, ELFMAG) || !bytes_copy(image, 0, &header, sizeof header) ||
        header.e_machine != EM_CUDA)
        return UNKNOWN;
    return (int)(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff);
}
