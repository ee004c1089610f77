// SPDX-License-Identifier: MIT
// The lab's probes read a command of KEY=VALUE words per line, and answer with a line of JSON.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct command {
    char line[4096];
    char* words[32];
    int count;
};

struct blob {
    _Alignas(8) unsigned char bytes[128];
    size_t size;
};

// Also ends the previous answer.
static inline int next_command(struct command* command)
{
    fflush(stdout);
    if (!fgets(command->line, sizeof(command->line), stdin))
        return 0;
    char* rest = command->line;
    command->count = 0;
    for (char* word = NULL; command->count < 32 && (word = strtok_r(rest, " \n", &rest));)
        command->words[command->count++] = word;
    return 1;
}

static inline char* text(const struct command* command, const char* key)
{
    const size_t length = strlen(key);
    for (int i = 0; i < command->count; ++i)
        if (strncmp(command->words[i], key, length) == 0 && command->words[i][length] == '=')
            return command->words[i] + length + 1;
    return NULL;
}

static inline int is_call(const struct command* command, const char* name)
{
    return text(command, "call") && strcmp(text(command, "call"), name) == 0;
}

static inline int number(const struct command* command, const char* key)
{
    return text(command, key) ? (int)strtoll(text(command, key), NULL, 0) : 0;
}

// Decodes a hexadecimal value. Null if the key is absent.
static inline void* binary(const struct command* command, const char* key, struct blob* blob)
{
    const char* digits = text(command, key);
    *blob = (struct blob){0};
    for (; digits && digits[0] && digits[1] && blob->size < sizeof(blob->bytes); digits += 2)
        blob->bytes[blob->size++] = strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    return digits ? blob->bytes : NULL;
}

// Prints `, "KEY": "HEX"`, or null for a null pointer.
static inline void print_binary(const char* key, const void* bytes, size_t size)
{
    printf(", \"%s\": %s", key, bytes ? "\"" : "null");
    for (size_t i = 0; i < size; ++i)
        printf("%02x", ((const unsigned char*)bytes)[i]);
    printf("%s", bytes ? "\"" : "");
}
