// SPDX-License-Identifier: MIT
// Tells the hosts on a line from its counts, attributes, queues and comments.
#include "host_file.hpp"

#include "address.hpp"
#include "host_pattern.hpp"
#include "lines.hpp"
#include "text.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

namespace ibr::cli {
namespace {

constexpr auto nowhere = std::string_view::npos;

// An attribute that is not listed is refused, because its value might be a host.
constexpr auto number_attributes = std::to_array<std::string_view>(
    {"boards",    "cores",   "cores_per_socket", "count",   "count_max", "cpu",
     "cpu_max",   "gpus",    "max_count",        "max_cpu", "mics",      "max_slots",
     "ncpus",     "np",      "num_node_boards",  "port",    "slot",      "slots",
     "slots_max", "sockets", "sockets_per_board"});
// Intel MPI's `binding` holds the last five, with semicolons between them.
constexpr auto text_attributes = std::to_array<std::string_view>(
    {"binding", "ifhn", "user", "user_name", "username", "cell", "domain", "map", "order", "pin"});

struct Word {
    std::string text;
    bool follows_comma = false;
};

// The name before any '=', as the lists above spell it.
std::string key_of(std::string_view word)
{
    return config::replace_all(lower_case(word.substr(0, word.find('='))), "-", "_");
}

bool is_listed(std::span<const std::string_view> attributes, std::string_view word)
{
    return std::ranges::count(attributes, key_of(word)) > 0;
}

// Whether the second word goes on with the first, as in "slots = 2". A count may be missing, and
// the next host must not be taken for it.
bool continues(std::string_view word, std::string_view next)
{
    return next.starts_with('=') ||
           (word.ends_with('=') && (!is_listed(number_attributes, word) || looks_like_count(next)));
}

std::vector<Word> words_of(std::string_view line)
{
    // Spreadsheets add the quotes and semicolons.
    std::string text;
    for (const std::string_view field : config::split(line, "\"';"))
        text.append(field).push_back(' ');

    std::vector<Word> words;
    Word word;
    bool in_brackets = false;
    bool has_slash = false;
    for (size_t i = 0; i < text.size(); ++i) {
        const char c = text[i];
        in_brackets = (c == '[' || (in_brackets && c != ']')) && i + 1 < text.size();
        has_slash = c == '/' || (has_slash && c != ' ');
        // PBS joins the hosts of exec_host with '+', and puts a '/' after each.
        if (in_brackets || (c != ' ' && c != ',' && (c != '+' || !has_slash))) {
            word.text += c;
            continue;
        }
        if (!word.text.empty()) {
            if (!words.empty() && !word.follows_comma && continues(words.back().text, word.text))
                words.back().text += word.text;
            else
                words.push_back(word);
            word = {};
        }
        word.follows_comma |= c == ',';
    }
    return words;
}

// Removes the ranks or CPUs of "n1*4", "n1:4", "n1/0*4" and "4*n1".
std::string_view without_counts(std::string_view word)
{
    if (const size_t star = word.rfind('*');
        star != nowhere && star > 0 && is_host_number(word.substr(star + 1)))
        word = word.substr(0, star);
    if (const size_t star = word.find('*');
        star != nowhere && star + 1 < word.size() && is_host_number(word.substr(0, star)))
        word.remove_prefix(star + 1);

    const size_t mark = word.find_first_of(":/", word.rfind(']') + 1);
    if (mark == nowhere || mark == 0)
        return word;
    const std::string_view host = word.substr(0, mark);
    const std::string_view rest = word.substr(mark + 1);
    const std::string lower = lower_case(host);
    if (lower == "lid" || lower == "gid" || host.find(':') != nowhere)
        return word;
    // After an IP address, a '/' starts the length of a network's prefix.
    const bool is_name = host.find_first_not_of("0123456789.[]-,") != nowhere;
    const bool has_count =
        word[mark] == ':' ? is_host_number(rest) : is_name && looks_like_count(rest);
    return has_count ? host : word;
}

HostMention mention_in(std::string_view word)
{
    const std::string_view whole = word;
    const auto take_caret = [&] {
        const bool has_caret = word.starts_with('^');
        word.remove_prefix(has_caret ? 1 : 0);
        return has_caret;
    };
    bool is_excluded = take_caret();
    if (word.starts_with('@'))
        refuse_hosts(whole, "is a group, which is not supported; expand it with `nodeset -f`");
    if (word.starts_with('+'))
        refuse_hosts(whole, "is a relative host, which only mpirun can name");
    if (const size_t at = word.find('@'); at != nowhere) {
        const std::string_view user = word.substr(0, at);
        if (user.find_first_of("[]!&^*:/") == nowhere) {
            word.remove_prefix(at + 1);
            is_excluded |= take_caret();
        }
    }
    if (word.find_first_of("!&^") != nowhere)
        refuse_hosts(whole, "has a set operator, which is not supported; apply it with "
                            "`nodeset -f`");
    if (word.empty())
        refuse_hosts(whole, "names no host");
    return {std::string(without_counts(word)), is_excluded};
}

// LSF's bjobs joins hosts with colons, as in "4*n1:4*n2". An address has colons of its own.
bool is_from_bjobs(std::string_view word)
{
    const size_t star = word.find('*');
    if (star == nowhere || !is_host_number(word.substr(0, star)))
        return false;
    const std::string rest = lower_case(word.substr(star + 1));
    return !rest.starts_with("gid:") && !rest.starts_with("lid:") && !Address::parse_ip(rest);
}

// One line's words, from left to right.
class LineParser {
public:
    explicit LineParser(std::vector<Word> words)
        : words_(std::move(words)),
          torque_nodes_(std::ranges::count_if(words_, is_torque_count, &Word::text))
    {
    }

    // Returns nothing for a line of numbers alone.
    std::vector<HostMention> parse()
    {
        for (; at_ < words_.size(); ++at_) {
            const std::string& word = words_[at_].text;
            if (is_rank())
                add_rank();
            else if (word.find('=') != nowhere)
                pass_attribute(word);
            else if (looks_like_count(word))
                pass_count(word);
            else if (is_queue())
                at_ += is_no_processor_range(ahead(1)) ? 1 : 0;
            else if (!is_torque_property())
                add(word);
        }
        return std::move(mentions_);
    }

private:
    static bool is_torque_count(const std::string& word) { return word.starts_with("np="); }

    static bool is_no_processor_range(const std::string& word)
    {
        return word == "UNDEFINED" || word == "<NULL>";
    }

    [[nodiscard]] const std::string& ahead(size_t distance) const
    {
        static const std::string none;
        return at_ + distance < words_.size() ? words_[at_ + distance].text : none;
    }

    [[nodiscard]] bool is_rank() const
    {
        const size_t equals = ahead(1).find('=');
        return lower_case(ahead(0)) == "rank" && equals != nowhere &&
               is_host_number(std::string_view(ahead(1)).substr(0, equals));
    }

    // A queue is written like user@host, so it takes more than the '@' to tell them apart.
    [[nodiscard]] bool is_queue() const
    {
        if (mentions_.empty() || !looks_like_count(words_[at_ - 1].text))
            return false;
        const std::string& word = ahead(0);
        const size_t at = word.find('@');
        return word.substr(0, at).ends_with(".q") || is_no_processor_range(ahead(1)) ||
               (at != nowhere && word.substr(at + 1).starts_with(mentions_.back().pattern + '.'));
    }

    // In Torque's list of nodes, the words after "n1 np=4" are properties of n1.
    [[nodiscard]] bool is_torque_property() const
    {
        if (torque_nodes_ == 0 || mentions_.empty() || words_[at_].follows_comma ||
            (has_torque_count_ && is_torque_count(ahead(1))))
            return false;
        if (!has_torque_count_ || torque_nodes_ > 1)
            refuse_hosts(ahead(0), "may be a host or a property of one; put each host on a line "
                                   "of its own, with np= right after it");
        return true;
    }

    void pass_attribute(const std::string& word)
    {
        if (!is_listed(number_attributes, word) && !is_listed(text_attributes, word))
            refuse_hosts(word, "is not a name, nor a known attribute such as slots=4");
        has_torque_count_ |= is_torque_count(word);
    }

    void pass_count(const std::string& word) const
    {
        if (mentions_.empty())
            return;
        const std::string& before = words_[at_ - 1].text;
        if (words_[at_].follows_comma && before == mentions_.back().pattern)
            refuse_hosts(before + ',' + word, "may be two hosts, or a host and a count; write "
                                              "hosts as n[1,2], and a count as n1:2");
        if (key_of(before).ends_with("slots") && is_listed(number_attributes, before) &&
            before.find('=') == nowhere)
            refuse_hosts(before + ' ' + word, "lacks its '='");
    }

    void add(std::string_view word)
    {
        if (!is_from_bjobs(word)) {
            mentions_.push_back(mention_in(word));
            return;
        }
        for (const std::string_view part : config::split(word, ":"))
            if (!is_host_number(part))
                mentions_.push_back(mention_in(part));
    }

    // Reads the "0=n1" after "rank".
    void add_rank()
    {
        const std::string& word = words_[++at_].text;
        add(std::string_view(word).substr(word.find('=') + 1));
    }

    std::vector<Word> words_;
    ptrdiff_t torque_nodes_;
    size_t at_ = 0;
    bool has_torque_count_ = false;
    std::vector<HostMention> mentions_;
};

} // namespace

bool looks_like_count(std::string_view word)
{
    // More colons or dots make an IP address. More dashes make a name such as 10-0-0-1.
    const auto colons = std::ranges::count(word, ':');
    return is_host_number(word.substr(0, 1)) && word.size() <= max_host_digits &&
           word.find_first_not_of("0123456789-:*.") == nowhere && colons <= 2 &&
           std::ranges::count(word, '.') <= 1 && word.find("::") == nowhere &&
           std::ranges::count(word, '-') <= colons + 1;
}

std::string HostFileParser::without_comments(std::string_view line)
{
    std::string text;
    for (size_t i = 0; i < line.size(); ++i) {
        const std::string_view pair = line.substr(i, 2);
        // Inside a word, a slash belongs to PBS or to a path.
        const bool starts_word = text.empty() || text.back() == ' ' || text.back() == '\t';
        if (is_in_comment_ ? pair == "*/" : starts_word && pair == "/*") {
            is_in_comment_ = !is_in_comment_;
            ++i;
        } else if (!is_in_comment_) {
            if (line[i] == '#' || (starts_word && pair == "//"))
                break;
            text += line[i];
        }
    }
    return text;
}

std::vector<HostMention> HostFileParser::parse(std::string_view line)
{
    const std::vector<Word> words = words_of(line);
    std::vector<HostMention> mentions = LineParser(words).parse();
    has_name_ |= !mentions.empty();
    // A number that counts nothing is a host, but only if every host is written as a number.
    if (mentions.empty()) {
        for (const Word& word : words) {
            if (looks_like_count(word.text)) {
                number_as_host_ = word.text;
                mentions.push_back(mention_in(word.text));
            }
        }
    }
    if (has_name_ && !number_as_host_.empty())
        refuse_hosts(number_as_host_, "may be a host or a count; put a count on its host's line, "
                                      "and a host that is a number in brackets");
    return mentions;
}

void HostFileParser::finish()
{
    if (std::exchange(is_in_comment_, false))
        refuse_hosts("a comment that starts with /* does not end");
}

} // namespace ibr::cli
