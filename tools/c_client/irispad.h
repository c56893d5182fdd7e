/* Accepted eyes and prompts from an irispad worker, over TCP with CURVE. See docs/remote.md.
 *
 * It makes every safety check: an eye that it gives was accepted, is live, is of your door, and is no older
 * than `max_age`. Use each client on one thread, and either for eyes or for prompts. */

#ifndef IRISPAD_H
#define IRISPAD_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { IRISPAD_TEXT = 1024 }; /* bytes: enough for any name, in UTF-8 */

typedef struct irispad_client irispad_client;

/* Zero gives each its default. */
typedef struct {
    const char *source, *group; /* your door. With neither, a second door is an error. */
    bool any_door;              /* every door instead: look at each `source` yourself */
    bool allow_replay;          /* also give eyes from files and the simulator */
    double max_age;             /* seconds; 0.25 */
    double patience;            /* seconds without a word from the worker until IRISPAD_SILENT; 5 */
} irispad_options;

typedef enum {
    IRISPAD_OK,
    IRISPAD_NOTHING, /* none came within the timeout, or a signal came */
    IRISPAD_SILENT,  /* the worker cannot be reached. Calling again goes on trying. */
    IRISPAD_FAILED   /* a fault of the set-up, which every later call reports too */
} irispad_result;

/* In pixels, from the centre of the top left pixel, with y down. */
typedef struct {
    double x, y, r;
} irispad_circle;

/* Its pointers hold until the client's next call. */
typedef struct {
    const uint8_t *pixels; /* 8-bit grey, row by row. Match these, inside these circles. */
    int width, height;
    irispad_circle pupil, iris;
    char source[IRISPAD_TEXT];
    uint64_t sequence;
    double age; /* in seconds, at most */
    struct {
        const uint8_t *bits;
        double left, top, side;
    } mask; /* for irispad_is_covered */
} irispad_eye;

typedef struct {
    char source[IRISPAD_TEXT];
    char code[IRISPAD_TEXT], text[IRISPAD_TEXT]; /* both empty for a frame that was accepted */
    bool light;
} irispad_prompt;

/* NULL only without memory. Any other fault is reported by the first call. `options` may be NULL. */
irispad_client *irispad_open(const char *key_file, const irispad_options *options);
void irispad_close(irispad_client *client);

/* Waits up to `timeout` seconds. With any result but IRISPAD_OK, the eye is all zero. */
irispad_result irispad_next_eye(irispad_client *client, irispad_eye *eye, double timeout);

/* The same for what to show the person. When the light has to go off because no news has come, the last
 * prompt is given again with `light` false. With IRISPAD_SILENT or IRISPAD_FAILED, switch the light off. */
irispad_result irispad_next_prompt(irispad_client *client, irispad_prompt *prompt, double timeout);

/* Whether a lid or glare hides the pixel. A model with the paper's locator knows only of glare. */
bool irispad_is_covered(const irispad_eye *eye, int x, int y);

/* The cause of the last IRISPAD_SILENT or IRISPAD_FAILED, and what to do. */
const char *irispad_error(const irispad_client *client);

#ifdef __cplusplus
}
#endif
#endif
