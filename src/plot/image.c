#include "plot/image.h"

#include <cairo-svg.h>
#include <math.h>
#include <png.h>

#include "plot/layout.h"

/* Unhinted metrics give a text one width on every surface, so one measuring serves them all. */
static cairo_t *open_context(cairo_surface_t *surface, double scale)
{
    cairo_t *cairo = cairo_create(surface);
    cairo_scale(cairo, scale, scale);
    cairo_font_options_t *options = cairo_font_options_create();
    cairo_font_options_set_hint_metrics(options, CAIRO_HINT_METRICS_OFF);
    cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
    cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo_set_font_options(cairo, options);
    cairo_font_options_destroy(options);
    return cairo;
}

static double height_of(const json_t *picture, const FcCharSet *characters)
{
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, 1, 1);
    cairo_t *cairo = open_context(surface, JM_PIXELS_PER_POINT);
    double height = jm_lay_out(cairo, characters, picture, false);
    cairo_destroy(cairo);
    cairo_surface_destroy(surface);
    return height;
}

static cairo_status_t draw(cairo_surface_t *surface, double scale, const json_t *picture,
                           const FcCharSet *characters)
{
    cairo_t *cairo = open_context(surface, scale);
    cairo_set_source_rgb(cairo, 1, 1, 1);
    cairo_paint(cairo);
    jm_lay_out(cairo, characters, picture, true);
    cairo_status_t status = cairo_status(cairo);
    cairo_destroy(cairo);
    return status;
}

/* cairo's own writer has no setting for speed, and takes longer than all the drawing. */
static bool encode(cairo_surface_t *surface, FILE *out)
{
    cairo_surface_flush(surface);
    png_image image = {
        .version = PNG_IMAGE_VERSION,
        .width = (png_uint_32)cairo_image_surface_get_width(surface),
        .height = (png_uint_32)cairo_image_surface_get_height(surface),
        .format = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? PNG_FORMAT_BGRA : PNG_FORMAT_ARGB,
        .flags = PNG_IMAGE_FLAG_FAST,
    };
    return png_image_write_to_stdio(&image, out, 0, cairo_image_surface_get_data(surface),
                                    cairo_image_surface_get_stride(surface), NULL);
}

const char *jm_write_png(const json_t *picture, const FcCharSet *characters, FILE *out)
{
    cairo_surface_t *surface = cairo_image_surface_create(
        CAIRO_FORMAT_ARGB32, (int)(JM_PICTURE_WIDTH * JM_PIXELS_PER_POINT),
        (int)ceil(height_of(picture, characters) * JM_PIXELS_PER_POINT));
    cairo_status_t status = draw(surface, JM_PIXELS_PER_POINT, picture, characters);
    if (status == CAIRO_STATUS_SUCCESS && !encode(surface, out) && !ferror(out))
        status = CAIRO_STATUS_NO_MEMORY;
    cairo_surface_destroy(surface);
    return status == CAIRO_STATUS_SUCCESS ? NULL : cairo_status_to_string(status);
}

static cairo_status_t write_bytes(void *out, const unsigned char *bytes, unsigned length)
{
    fwrite(bytes, 1, length, out);
    return CAIRO_STATUS_SUCCESS;
}

const char *jm_write_svg(const json_t *picture, const FcCharSet *characters, FILE *out)
{
    cairo_surface_t *surface = cairo_svg_surface_create_for_stream(
        write_bytes, out, JM_PICTURE_WIDTH, height_of(picture, characters));
    cairo_status_t status = draw(surface, 1, picture, characters);
    cairo_surface_finish(surface);
    if (status == CAIRO_STATUS_SUCCESS)
        status = cairo_surface_status(surface);
    cairo_surface_destroy(surface);
    return status == CAIRO_STATUS_SUCCESS ? NULL : cairo_status_to_string(status);
}
