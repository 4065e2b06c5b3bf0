#include "coordinator/store/build_id.h"

#include <link.h>
#include <string.h>

static size_t round_up(size_t bytes, size_t alignment)
{
    return (bytes + alignment - 1) / alignment * alignment;
}

/* Each note is a header, a name and a description; see elf(5). */
static struct span find_among_notes(struct span notes, size_t alignment)
{
    ElfW(Nhdr) header;
    for (size_t at = 0; at + sizeof header <= notes.length;) {
        memcpy(&header, notes.data + at, sizeof header);
        const char *name = notes.data + at + sizeof header;
        size_t description = round_up(at + sizeof header + header.n_namesz, alignment);
        if (header.n_type == NT_GNU_BUILD_ID && header.n_namesz == sizeof ELF_NOTE_GNU &&
            memcmp(name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            return (struct span){notes.data + description, header.n_descsz};
        at = round_up(description + header.n_descsz, alignment);
    }
    return (struct span){0};
}

/* The first object is the program itself, so this stops after it. */
static int search_program(struct dl_phdr_info *program, size_t size, void *argument)
{
    (void)size;
    struct span *id = argument;
    for (size_t i = 0; i < program->dlpi_phnum && id->length == 0; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type != PT_NOTE)
            continue;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
        const char *notes = (const char *)(program->dlpi_addr + segment->p_vaddr);
        *id =
            find_among_notes((struct span){notes, segment->p_memsz}, segment->p_align == 8 ? 8 : 4);
    }
    return 1;
}

struct span build_id(void)
{
    struct span id = {0};
    dl_iterate_phdr(search_program, &id);
    return id;
}
