target_sources(wgd_wgctl PRIVATE command.c fields.c memory.c qr.c screen.c)
# See memory.h.
target_link_options(wgd_wgctl INTERFACE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=strdup,--wrap=strndup
  LINKER:--undefined=memory_init)
