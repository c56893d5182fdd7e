/* An example recognition stage. It prints a line for each accepted eye, or with -p for each prompt. */

#define _POSIX_C_SOURCE 200809L
#include "irispad.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char USAGE[] = "usage: %s [-s SOURCE] [-g GROUP] [-m MAX_AGE] [-w PATIENCE] [-r] [-p] KEY_FILE\n"
                            "  -r  also take eyes from files and the simulator\n"
                            "  -p  print the prompts and the light instead of eyes\n";

static volatile sig_atomic_t is_stopping;

static void stop(int number) { is_stopping = number; }

static irispad_result match_eye(irispad_client *client) {
    irispad_eye eye;
    irispad_result result = irispad_next_eye(client, &eye, 1.0);
    if (result != IRISPAD_OK) return result;

    /* Your matcher goes here. This adds up the pixels that it could use. */
    uint64_t sum = 0;
    for (int y = 0; y < eye.height; y++)
        for (int x = 0; x < eye.width; x++)
            if (!irispad_is_covered(&eye, x, y)) sum += eye.pixels[y * eye.width + x];
    printf("frame=%" PRIu64 " age=%.3f iris=%.1f,%.1f,%.1f sum=%" PRIu64 " source=%s\n", eye.sequence,
           eye.age, eye.iris.x, eye.iris.y, eye.iris.r, sum, eye.source);
    return result;
}

static irispad_result show_prompt(irispad_client *client) {
    irispad_prompt prompt;
    irispad_result result = irispad_next_prompt(client, &prompt, 1.0);
    if (result != IRISPAD_NOTHING) printf("light=%s prompt=%s\n", prompt.light ? "on" : "off", prompt.code);
    return result;
}

int main(int count, char **arguments) {
    irispad_options options = {0};
    irispad_result (*step)(irispad_client *) = match_eye;
    for (int flag; (flag = getopt(count, arguments, "s:g:m:w:rp")) != -1;) {
        switch (flag) {
        case 's': options.source = optarg; break;
        case 'g': options.group = optarg; break;
        case 'm': options.max_age = atof(optarg); break;
        case 'w': options.patience = atof(optarg); break;
        case 'r': options.allow_replay = true; break;
        case 'p': step = show_prompt; break;
        default: return fprintf(stderr, USAGE, arguments[0]), 2;
        }
    }
    if (optind != count - 1) return fprintf(stderr, USAGE, arguments[0]), 2;
    signal(SIGINT, stop), signal(SIGTERM, stop);
    setvbuf(stdout, NULL, _IOLBF, 0);

    irispad_client *client = irispad_open(arguments[optind], &options);
    if (!client) return perror(arguments[0]), 2;
    irispad_result result = IRISPAD_OK;
    while (!is_stopping && result != IRISPAD_FAILED) {
        result = step(client);
        if (result == IRISPAD_SILENT || result == IRISPAD_FAILED)
            fprintf(stderr, "%s\n", irispad_error(client));
    }
    irispad_close(client);
    return result == IRISPAD_FAILED ? 2 : 0;
}
