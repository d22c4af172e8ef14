#include "plot/fonts.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/install.h"

#define OWN_FONTS "share/jobmeter/fonts"

/* File by file, because a whole folder needs a cache that can be written. */
static bool add_fonts_in(FcConfig *config, const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    bool added = false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char file[PATH_MAX];
        if (*entry->d_name != '.' &&
            snprintf(file, sizeof file, "%s/%s", path, entry->d_name) < PATH_MAX)
            added |= FcConfigAppFontAddFile(config, (const FcChar8 *)file) != FcFalse;
    }
    closedir(folder);
    return added;
}

/* The machine's configuration is then never read, so nothing in it can fail or complain. */
static void prefer_own_fonts(void)
{
    char path[PATH_MAX];
    struct jm_error absent;
    if (jm_install_path(OWN_FONTS, path, &absent) != 0)
        return;
    FcConfig *config = FcConfigCreate();
    if (!config)
        return;
    if (add_fonts_in(config, path))
        FcConfigSetCurrent(config);
    FcConfigDestroy(config);
}

static FcPattern *match_font(void)
{
    FcPattern *wanted = FcNameParse((const FcChar8 *)JM_FONT_FAMILY);
    if (!wanted)
        return NULL;
    FcConfigSubstitute(NULL, wanted, FcMatchPattern);
    FcDefaultSubstitute(wanted);
    FcResult result;
    FcPattern *font = FcFontMatch(NULL, wanted, &result);
    FcPatternDestroy(wanted);
    return font;
}

FcCharSet *jm_fonts_open(struct jm_error *error)
{
    prefer_own_fonts();
    FcPattern *font = match_font();
    FcCharSet *characters = NULL;
    bool usable = font && FcPatternGetCharSet(font, FC_CHARSET, 0, &characters) == FcResultMatch &&
                  FcCharSetHasChar(characters, 'a') && FcCharSetHasChar(characters, '0');
    characters = usable ? FcCharSetCopy(characters) : NULL;
    if (font)
        FcPatternDestroy(font);
    if (!characters) {
        jm_fail(error, "no font is installed, so the pictures would have no labels");
        jm_hint(error, "Install one, such as DejaVu Sans, or put a .ttf file in " OWN_FONTS
                       " of jobmeter's installation. 'jobmeter report --html' needs none.");
    }
    return characters;
}
