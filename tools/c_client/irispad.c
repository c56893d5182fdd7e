/* It follows "Over the network" in docs/wire-format.md. */

#define _POSIX_C_SOURCE 200809L
#include "irispad.h"

#include <errno.h>
#include <math.h>
#include <msgpack.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zmq.h>

enum { VERSION = 1, KEY = 40, CELLS = 64, SATURATED = 250, MAX_SIDE = 4096, MAX_NAME = 255 };

/* In seconds. */
static const double RECONNECT_AFTER = 1.0, REPLAY_ENDED_AFTER = 0.5, LIGHT_OBEYED_FOR = 0.4;

/* For an accepted frame that is too old or an unwanted replay. An empty prompt would say "accepted". */
static const irispad_prompt HOLD_STILL = {.code = "hold_still", .text = "Hold still"};

struct irispad_client {
    irispad_options options;
    char source[IRISPAD_TEXT], group[IRISPAD_TEXT];
    char address[IRISPAD_TEXT], worker_key[IRISPAD_TEXT], public_key[IRISPAD_TEXT], secret_key[IRISPAD_TEXT];

    void *context, *socket;
    zmq_msg_t part;
    msgpack_unpacked message; /* it points into `part` */
    uint64_t id;
    bool is_waiting;     /* for a delivery */
    double asked_at;     /* when the last one was asked for */
    double silent_since; /* the same for the first request without an answer, or NAN */
    double offset;       /* at most so far is the worker's clock ahead of ours */

    char door[IRISPAD_TEXT]; /* the first that was met */
    bool door_has_camera;    /* without one, it counts only while its replay plays */
    bool has_heard_status;
    irispad_prompt last_prompt;
    double light_until;

    bool has_failed;
    char error[4 * IRISPAD_TEXT];
};

/* Unlike CLOCK_MONOTONIC, this one goes on while the machine is suspended. */
static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static irispad_result report(irispad_client *client, irispad_result result, const char *format, ...) {
    if (!client->has_failed) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(client->error, sizeof client->error, format, arguments);
        va_end(arguments);
    }
    client->has_failed |= result == IRISPAD_FAILED;
    return result;
}

/* Reading MessagePack. What is missing or of another type reads as nil, false, NAN or "". */

static bool is_text(msgpack_object value, const char *text) {
    return value.type == MSGPACK_OBJECT_STR && value.via.str.size == strlen(text) &&
           !memcmp(value.via.str.ptr, text, value.via.str.size);
}

static msgpack_object get(msgpack_object map, const char *key) {
    for (uint32_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++)
        if (is_text(map.via.map.ptr[i].key, key)) return map.via.map.ptr[i].val;
    return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
}

static bool get_flag(msgpack_object map, const char *key) {
    msgpack_object value = get(map, key);
    return value.type == MSGPACK_OBJECT_BOOLEAN && value.via.boolean;
}

static double get_number(msgpack_object map, const char *key) {
    msgpack_object value = get(map, key);
    switch (value.type) {
    case MSGPACK_OBJECT_POSITIVE_INTEGER: return (double)value.via.u64;
    case MSGPACK_OBJECT_NEGATIVE_INTEGER: return (double)value.via.i64;
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64: return value.via.f64;
    default: return NAN;
    }
}

static void get_text(msgpack_object map, const char *key, char text[IRISPAD_TEXT]) {
    msgpack_object value = get(map, key);
    bool fits = value.type == MSGPACK_OBJECT_STR && value.via.str.size < IRISPAD_TEXT;
    snprintf(text, IRISPAD_TEXT, "%.*s", fits ? (int)value.via.str.size : 0, fits ? value.via.str.ptr : "");
}

/* NULL unless it has exactly this size. */
static const uint8_t *get_bytes(msgpack_object map, const char *key, double size) {
    msgpack_object value = get(map, key);
    bool fits = value.type == MSGPACK_OBJECT_BIN && value.via.bin.size == size;
    return fits ? (const uint8_t *)value.via.bin.ptr : NULL;
}

static irispad_circle get_circle(msgpack_object map, const char *key) {
    msgpack_object circle = get(map, key);
    return (irispad_circle){get_number(circle, "x"), get_number(circle, "y"), get_number(circle, "r")};
}

/* The connection. */

static void pack_text(msgpack_packer *packer, const char *text) {
    if (!*text) {
        msgpack_pack_nil(packer);
        return;
    }
    msgpack_pack_str(packer, strlen(text));
    msgpack_pack_str_body(packer, text, strlen(text));
}

static void ask(irispad_client *client, const char *topic) {
    msgpack_sbuffer buffer;
    msgpack_packer packer;
    msgpack_sbuffer_init(&buffer);
    msgpack_packer_init(&packer, &buffer, msgpack_sbuffer_write);
    msgpack_pack_array(&packer, 2), msgpack_pack_int(&packer, VERSION), msgpack_pack_map(&packer, 5);
    pack_text(&packer, "kind"), pack_text(&packer, "listen");
    pack_text(&packer, "id"), msgpack_pack_uint64(&packer, ++client->id);
    pack_text(&packer, "source"), pack_text(&packer, client->source);
    pack_text(&packer, "group"), pack_text(&packer, client->group);
    pack_text(&packer, "topics"), msgpack_pack_array(&packer, 2);
    pack_text(&packer, topic), pack_text(&packer, "status");

    client->is_waiting = true, client->asked_at = now();
    if (isnan(client->silent_since)) client->silent_since = client->asked_at;
    zmq_send(client->socket, buffer.data, buffer.size, ZMQ_DONTWAIT); /* a failure shows as silence */
    msgpack_sbuffer_destroy(&buffer);
}

static void reconnect(irispad_client *client) {
    int linger = 0, ipv6 = client->address[0] == '[';
    char endpoint[IRISPAD_TEXT + sizeof "tcp://"];
    snprintf(endpoint, sizeof endpoint, "tcp://%s", client->address);
    if (client->socket) zmq_close(client->socket);
    void *socket = client->socket = zmq_socket(client->context, ZMQ_DEALER);
    client->is_waiting = false;
    if (!socket || zmq_setsockopt(socket, ZMQ_LINGER, &linger, sizeof linger) ||
        zmq_setsockopt(socket, ZMQ_IPV6, &ipv6, sizeof ipv6) ||
        zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, client->worker_key, KEY + 1) ||
        zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, client->public_key, KEY + 1) ||
        zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, client->secret_key, KEY + 1) ||
        zmq_connect(socket, endpoint))
        report(client, IRISPAD_FAILED, "cannot connect to %s with CURVE: %s", endpoint, zmq_strerror(errno));
}

static bool has_more_parts(irispad_client *client) {
    int more = 0;
    zmq_getsockopt(client->socket, ZMQ_RCVMORE, &more, &(size_t){sizeof more});
    return more;
}

static bool read_part(irispad_client *client) {
    while (zmq_msg_recv(&client->part, client->socket, ZMQ_DONTWAIT) < 0)
        if (errno != EINTR) return false;
    return true;
}

/* The body of the next part, or nil. */
static msgpack_object read_message(irispad_client *client) {
    zmq_msg_t *part = &client->part;
    if (read_part(client) && msgpack_unpack_next(&client->message, zmq_msg_data(part), zmq_msg_size(part),
                                                 &(size_t){0}) == MSGPACK_UNPACK_SUCCESS) {
        msgpack_object whole = client->message.data;
        if (whole.type == MSGPACK_OBJECT_ARRAY && whole.via.array.size == 2) {
            msgpack_object version = whole.via.array.ptr[0];
            if (version.type == MSGPACK_OBJECT_POSITIVE_INTEGER && version.via.u64 == VERSION)
                return whole.via.array.ptr[1];
        }
    }
    report(client, IRISPAD_FAILED, "the worker does not speak version %d of the wire format", VERSION);
    return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
}

/* Asks for a delivery, and reads its first part. */
static irispad_result await_delivery(irispad_client *client, const char *topic, double until) {
    const irispad_options *options = &client->options;
    double reconnect_after = fmax(RECONNECT_AFTER, fmin(options->max_age, options->patience / 2));
    while (!client->has_failed) {
        if (!client->is_waiting) ask(client, topic);
        double reconnect_at = client->asked_at + reconnect_after;
        double silent_at = client->silent_since + options->patience;
        double wait = fmax(fmin(fmin(until, reconnect_at), silent_at) - now(), 0);
        zmq_pollitem_t item = {.socket = client->socket, .events = ZMQ_POLLIN};
        int ready = zmq_poll(&item, 1, (long)ceil(1000 * fmin(wait, 60)));
        if (ready < 0) return IRISPAD_NOTHING;
        if (ready) {
            msgpack_object head = read_message(client);
            if (get_number(head, "id") != (double)client->id || !has_more_parts(client)) {
                char cause[IRISPAD_TEXT];
                get_text(head, "error", cause);
                return report(client, IRISPAD_FAILED, "the worker refused the request: %s", cause);
            }
            client->offset = get_number(head, "asked_at") - client->asked_at;
            client->is_waiting = false, client->silent_since = NAN;
            return IRISPAD_OK;
        }
        if (now() >= reconnect_at) reconnect(client);
        if (now() >= silent_at) {
            client->silent_since = now();
            return report(client, IRISPAD_SILENT,
                          "no answer from the worker at %s in %g s. Check the network, and that "
                          "`irispad doctor` on that machine lists this stage",
                          client->address, options->patience);
        }
        if (now() >= until) return IRISPAD_NOTHING;
    }
    return IRISPAD_FAILED;
}

/* The safety checks. */

static bool has_chosen_door(const irispad_client *client) {
    return client->options.any_door || *client->source || *client->group;
}

/* `about` is a decision, or a source in the status. A door is a group, or a source that has none. */
static void get_door(msgpack_object about, char door[IRISPAD_TEXT]) {
    get_text(about, get(about, "group").type == MSGPACK_OBJECT_STR ? "group" : "source", door);
}

static void meet_door(irispad_client *client, msgpack_object about) {
    char door[IRISPAD_TEXT];
    get_door(about, door);
    if (!*client->door) strcpy(client->door, door);
    if (!strcmp(client->door, door))
        client->door_has_camera |= get_flag(about, "live");
    else if (!has_chosen_door(client))
        report(client, IRISPAD_FAILED,
               "the worker serves the doors \"%s\" and \"%s\", and this client names none. Name yours, as in "
               "`options.group = \"%s\"`, or set `options.any_door` and look at each `source` yourself. "
               "A camera that has gone counts until the worker and this program restart",
               client->door, door, client->door);
}

static void hear_status(irispad_client *client, msgpack_object status) {
    msgpack_object sources = get(status, "sources");
    if (!client->door_has_camera) *client->door = '\0';
    for (uint32_t i = 0; sources.type == MSGPACK_OBJECT_ARRAY && i < sources.via.array.size; i++) {
        msgpack_object each = sources.via.array.ptr[i];
        bool is_replaying =
            client->options.allow_replay && get_number(each, "silent_for") < REPLAY_ENDED_AFTER;
        if (!get_flag(each, "requested") && (get_flag(each, "live") || is_replaying)) meet_door(client, each);
    }
    client->has_heard_status = true;
}

static bool is_wanted(const irispad_client *client, msgpack_object decision) {
    return get_flag(decision, "live") || client->options.allow_replay;
}

static bool is_of_our_door(irispad_client *client, msgpack_object decision) {
    char door[IRISPAD_TEXT];
    get_door(decision, door);
    if (is_wanted(client, decision)) meet_door(client, decision);
    return !client->has_failed && (has_chosen_door(client) || client->has_heard_status) &&
           (!*client->source || is_text(get(decision, "source"), client->source)) &&
           (!*client->group || !strcmp(door, client->group));
}

/* At most. The worker read our request after we sent it, so a delay can only make this larger. */
static double age_of(const irispad_client *client, msgpack_object decision) {
    return now() + client->offset - get_number(decision, "sent_at");
}

static bool is_fresh(const irispad_client *client, double age) {
    return 0 <= age && age <= client->options.max_age;
}

/* The next message of the topic. It takes in each status on the way. */
static irispad_result next(irispad_client *client, const char *topic, double until, msgpack_object *message) {
    for (bool has_waited = false; !client->has_failed;) {
        if (!has_more_parts(client)) {
            if (has_waited && now() >= until) return IRISPAD_NOTHING;
            irispad_result result = await_delivery(client, topic, until);
            if (result != IRISPAD_OK) return result;
            has_waited = true;
        }
        char name[16] = "";
        zmq_recv(client->socket, name, sizeof name - 1, ZMQ_DONTWAIT);
        *message = read_message(client);
        if (!strcmp(name, "status")) hear_status(client, *message);
        if (!strcmp(name, topic) && !client->has_failed) return IRISPAD_OK;
    }
    return IRISPAD_FAILED;
}

static bool read_eye(msgpack_object judged, irispad_eye *eye) {
    msgpack_object decision = get(judged, "decision"), frame = get(judged, "frame");
    msgpack_object mask = get(decision, "mask");
    double width = get_number(frame, "width"), height = get_number(frame, "height");
    double sequence = get_number(decision, "sequence");
    if (!(width >= 1 && height >= 1 && width * height <= MAX_SIDE * MAX_SIDE && sequence >= 0)) return false;
    eye->pixels = get_bytes(frame, "pixels", width * height);
    eye->width = (int)width, eye->height = (int)height, eye->sequence = (uint64_t)fmin(sequence, 0x1p53);
    eye->pupil = get_circle(decision, "pupil"), eye->iris = get_circle(decision, "iris");
    get_text(decision, "source", eye->source);
    eye->mask.bits = get_bytes(mask, "bits", CELLS * CELLS / 8);
    eye->mask.left = get_number(mask, "left"), eye->mask.top = get_number(mask, "top");
    eye->mask.side = get_number(mask, "side");
    return eye->pixels && eye->pupil.r > 0 && eye->iris.r > 0;
}

irispad_result irispad_next_eye(irispad_client *client, irispad_eye *eye, double timeout) {
    double until = now() + timeout;
    msgpack_object judged;
    irispad_result result;
    while ((result = next(client, "accepted", until, &judged)) == IRISPAD_OK) {
        msgpack_object decision = get(judged, "decision");
        if (is_of_our_door(client, decision) && get_flag(decision, "accepted") &&
            is_wanted(client, decision) && read_eye(judged, eye) &&
            is_fresh(client, eye->age = age_of(client, decision)))
            return IRISPAD_OK;
    }
    *eye = (irispad_eye){0};
    return result;
}

irispad_result irispad_next_prompt(irispad_client *client, irispad_prompt *prompt, double timeout) {
    irispad_prompt *last = &client->last_prompt;
    double until = last->light ? fmin(now() + timeout, client->light_until) : now() + timeout;
    msgpack_object decision;
    irispad_result result;
    if (client->options.any_door) report(client, IRISPAD_FAILED, "prompts are for one door: name yours");
    do result = next(client, "decision", until, &decision);
    while (result == IRISPAD_OK && !is_of_our_door(client, decision));

    if (result == IRISPAD_OK) {
        double age = age_of(client, decision);
        bool may_act = is_wanted(client, decision) && is_fresh(client, age);
        if (get_flag(decision, "accepted") && !may_act) {
            *last = HOLD_STILL;
        } else {
            get_text(get(decision, "prompt"), "code", last->code);
            get_text(get(decision, "prompt"), "text", last->text);
        }
        get_text(decision, "source", last->source);
        last->light = get_flag(decision, "light") && may_act && age < LIGHT_OBEYED_FOR;
        client->light_until = now() - age + LIGHT_OBEYED_FOR;
    } else if (result != IRISPAD_NOTHING) {
        last->light = false;
    } else if (last->light && now() >= client->light_until) {
        last->light = false, result = IRISPAD_OK;
    }
    *prompt = *last;
    return result;
}

bool irispad_is_covered(const irispad_eye *eye, int x, int y) {
    if (x < 0 || x >= eye->width || y < 0 || y >= eye->height) return true;
    if (eye->pixels[y * eye->width + x] >= SATURATED) return true;
    if (!eye->mask.bits) return false;
    double column = (x - eye->mask.left + 0.5) * CELLS / eye->mask.side;
    double row = (y - eye->mask.top + 0.5) * CELLS / eye->mask.side;
    if (!(0 <= column && column < CELLS && 0 <= row && row < CELLS)) return true;
    int cell = (int)row * CELLS + (int)column;
    return eye->mask.bits[cell / 8] & (0x80 >> cell % 8);
}

/* Opening and closing. */

static void read_key_file(irispad_client *client, const char *path) {
    FILE *file = fopen(path, "r");
    if (!file) {
        report(client, IRISPAD_FAILED, "cannot read the key file %s: %s", path, strerror(errno));
        return;
    }
    char line[IRISPAD_TEXT];
    for (int lines = 0; lines < 100 && fgets(line, sizeof line, file); lines++) {
        sscanf(line, " address = %s", client->address);
        sscanf(line, " worker_key = %s", client->worker_key);
        sscanf(line, " public_key = %s", client->public_key);
        sscanf(line, " secret_key = %s", client->secret_key);
    }
    fclose(file);
    if (!*client->address || strlen(client->worker_key) != KEY || strlen(client->public_key) != KEY ||
        strlen(client->secret_key) != KEY)
        report(client, IRISPAD_FAILED, "%s is not a whole key file. Copy it from `irispad pair`", path);
}

static void keep_name(irispad_client *client, const char *name, char kept[IRISPAD_TEXT]) {
    if (name && (!*name || snprintf(kept, IRISPAD_TEXT, "%s", name) >= IRISPAD_TEXT))
        report(client, IRISPAD_FAILED, "a source or a group must have 1 to %d characters", MAX_NAME);
    if (name && client->options.any_door)
        report(client, IRISPAD_FAILED, "`any_door` contradicts `source` and `group`. Give one or the other");
}

irispad_client *irispad_open(const char *key_file, const irispad_options *options) {
    irispad_client *client = calloc(1, sizeof *client);
    if (!client) return NULL;
    if (options) client->options = *options;
    if (!(client->options.max_age > 0)) client->options.max_age = 0.25;
    if (!(client->options.patience > 0)) client->options.patience = 5.0;
    client->silent_since = NAN;
    client->context = zmq_ctx_new();
    zmq_msg_init(&client->part);
    msgpack_unpacked_init(&client->message);
    keep_name(client, client->options.source, client->source);
    keep_name(client, client->options.group, client->group);
    read_key_file(client, key_file);
    if (!client->has_failed) reconnect(client);
    return client;
}

void irispad_close(irispad_client *client) {
    if (!client) return;
    msgpack_unpacked_destroy(&client->message);
    zmq_msg_close(&client->part);
    if (client->socket) zmq_close(client->socket);
    while (zmq_ctx_term(client->context) && errno == EINTR) continue;
    free(client);
}

const char *irispad_error(const irispad_client *client) { return client->error; }
