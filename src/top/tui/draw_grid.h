/* A table on the screen, with as many columns as fit. */
#ifndef JM_TOP_TUI_DRAW_GRID_H
#define JM_TOP_TUI_DRAW_GRID_H

#include "top/view/grids.h"

/* The heading at line `y`, then `count` rows from `first` on. `remark` ends the heading. */
void jm_draw_grid(const struct jm_grid *grid, int y, size_t first, size_t count,
                  const char *remark);

#endif
