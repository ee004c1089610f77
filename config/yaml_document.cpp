// SPDX-License-Identifier: MIT
// Prepares the text for yaml-cpp, and refuses documents that would exhaust it.
#include "yaml_document.hpp"

#include "lines.hpp"
#include "report.hpp"

#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <bit>
#include <map>
#include <sstream>

namespace ibr::config {
namespace {

constexpr size_t max_file_size = size_t{256} << 10;
// A document's expanded size is its text with aliases expanded, plus 64 bytes for each value.
constexpr size_t max_expanded_size = size_t{4} << 20;
constexpr size_t size_per_value = 64;
constexpr size_t max_depth = 8;
// yaml-cpp scans a whole run of open brackets, at 400 bytes each, before it reports the first.
constexpr size_t max_brackets = 8192;

// Text from a web page has no-break spaces where YAML needs spaces, but a path may contain one too.
// Only the parser can tell which is which. So it gets this run of blanks, which it skips between
// values and keeps inside one. text_of() then turns what was kept back into a no-break space.
constexpr std::string_view no_break_stand_in = " \t \t ";

// The tags that yaml-cpp gives to an untagged scalar, without quotes and with them.
constexpr std::string_view plain_tag = "?";
constexpr std::string_view quoted_tag = "!";

size_t line_of(const YAML::Mark& mark)
{
    return mark.is_null() ? 0 : static_cast<size_t>(mark.line) + 1;
}

// Measures a document before it is loaded. YAML::Load() has no limit on aliases, and in yaml-cpp
// 0.6 deep nesting overflows its stack.
class LimitCheck : public YAML::EventHandler {
public:
    explicit LimitCheck(std::string_view file) : file_(file) {}

    size_t first_line = 0;
    bool is_empty = true;

    void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
    void OnDocumentEnd() override {}
    void OnSequenceEnd() override { end_value(); }
    void OnMapEnd() override { end_value(); }

    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override
    {
        begin_value(mark, anchor, size_per_value);
        end_value();
    }

    void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  const std::string& value) override
    {
        is_empty = false;
        begin_value(mark, anchor, size_per_value + value.size());
        end_value();
    }

    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override
    {
        if (!anchor_sizes_.contains(anchor))
            fail(file_, line_of(mark), "an alias cannot be part of the value that it stands for");
        begin_value(mark, YAML::NullAnchor, anchor_sizes_[anchor]);
        end_value();
    }

    void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value /*style*/) override
    {
        is_empty = false;
        begin_value(mark, anchor, size_per_value);
    }

    void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value style) override
    {
        OnSequenceStart(mark, tag, anchor, style);
    }

private:
    void begin_value(const YAML::Mark& mark, YAML::anchor_t anchor, size_t size)
    {
        if (open_.empty())
            first_line = line_of(mark);
        if (open_.size() == max_depth)
            fail(file_, line_of(mark), "nested too deeply: no setting has more than four levels");
        open_.emplace_back(anchor, size_);
        size_ += size;
        if (size_ > max_expanded_size)
            fail(file_, line_of(mark), "too many values: with aliases expanded they exceed 4 MiB");
    }

    void end_value()
    {
        const auto [anchor, size_before] = open_.back();
        anchor_sizes_[anchor] = size_ - size_before;
        open_.pop_back();
    }

    std::string_view file_;
    std::vector<std::pair<YAML::anchor_t, size_t>> open_; // with size_ at the start of each
    std::map<YAML::anchor_t, size_t> anchor_sizes_;
    size_t size_ = 0;
};

// YAML allows only spaces in indentation, but pasted text has tabs and no-break spaces there.
// A tab counts as two columns. If that is wrong, the result is an error and not another meaning.
std::string with_yaml_blanks(std::string_view line)
{
    constexpr size_t tab_width = 2;
    std::string indentation;
    for (; !line.empty(); line.remove_prefix(line.starts_with(no_break_space) ? 2 : 1)) {
        if (line.starts_with(no_break_space))
            indentation += ' ';
        else if (line.front() == '\t')
            indentation.append(tab_width - indentation.size() % tab_width, ' ');
        else if (std::string_view(" -?:").find(line.front()) != std::string_view::npos)
            indentation += line.front();
        else
            break;
    }
    return indentation + replace_all(line, no_break_space, no_break_stand_in);
}

// PyYAML, and so Ansible, writes a no-break space as the escape "\_". yaml-cpp turns that into the
// byte 0xa0 alone, without the first byte that it has in UTF-8.
std::string with_whole_no_break_spaces(std::string_view text)
{
    std::string result;
    int bytes_to_come = 0; // of the present character
    for (const unsigned char byte : text) {
        if (byte == 0xa0 && bytes_to_come <= 0)
            result += no_break_space.front();
        result += static_cast<char>(byte);
        bytes_to_come = (byte >= 0xc0 ? std::countl_one(byte) : bytes_to_come) - 1;
    }
    return result;
}

// yaml-cpp 0.6 trims the blanks after an unquoted value only as far as the last tab.
std::string trimmed_scalar(const YAML::Node& node)
{
    const std::string& text = node.Scalar();
    return text.ends_with('\t') ? text.substr(0, text.find_last_not_of(" \t") + 1) : text;
}

std::string read_text(std::istream& input, std::string_view file)
{
    const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t'; };
    const auto is_bracket = [](char c) { return c == '[' || c == '{'; };
    LineReader lines(input, file);
    std::string text;
    size_t size = 0;
    size_t brackets = 0;
    while (const auto line = lines.next()) {
        if (std::any_of(line->begin(), line->end(), is_control))
            fail(file, lines.number(), "found a control character; expected text in UTF-8");
        brackets += static_cast<size_t>(std::count_if(line->begin(), line->end(), is_bracket));
        if (brackets > max_brackets)
            fail(file, lines.number(), "too many brackets for a configuration file");
        size += line->size() + 1;
        if (size > max_file_size)
            fail(file, 0, "is larger than 256 KiB; long lists belong in addresses.hosts_file");
        text += with_yaml_blanks(*line) + '\n';
    }
    return text;
}

// YAML::Load() reads the first document and ignores the rest, so the rest must be empty.
void check_documents(const std::string& text, std::string_view file, size_t last_line)
{
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (size_t count = 0;; ++count) {
        LimitCheck document(file);
        if (!parser.HandleNextDocument(document))
            return;
        // After a stray comma, yaml-cpp finds empty documents without end.
        if (count > 0 && (!document.is_empty || count > last_line + 1))
            fail(file, document.first_line,
                 "text after the end of the settings; check the indentation and any '---'");
    }
}

[[noreturn]] void fail_on_syntax(std::string_view file, const std::string& text, size_t last_line,
                                 const YAML::Exception& error)
{
    const size_t number = std::min(line_of(error.mark), last_line);
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR)
        fail(file, number, "not valid YAML: a quotation mark is never closed");
    std::istringstream lines(text);
    std::string line;
    for (size_t i = 0; i < number; ++i)
        std::getline(lines, line);
    fail(file, number,
         "not valid YAML (" + error.msg + ") at " +
             quote(replace_all(line, no_break_stand_in, " ")) +
             "; expected 'key: value', with the keys of a section indented by equal spaces");
}

} // namespace

YAML::Node load_yaml_document(std::istream& input, std::string_view file)
{
    std::string text = read_text(input, file);
    const auto last_line = static_cast<size_t>(std::count(text.begin(), text.end(), '\n'));
    // Without an end marker, yaml-cpp lets an open quote swallow the rest of the file.
    text += "...\n";
    try {
        check_documents(text, file, last_line);
        return YAML::Load(text);
    } catch (const YAML::Exception& error) {
        fail_on_syntax(file, text, last_line, error);
    }
}

bool is_null(const YAML::Node& node)
{
    // yaml-cpp 0.6 does not recognise these words if it has left a tab after them.
    const std::string word = trimmed_scalar(node);
    const bool is_null_word = word == "~" || word == "null" || word == "Null" || word == "NULL";
    return node.IsNull() || (node.Tag() == plain_tag && is_null_word);
}

std::string text_of(const YAML::Node& node)
{
    if (is_null(node))
        return {};
    const std::string text =
        node.Tag() == quoted_tag ? with_whole_no_break_spaces(node.Scalar()) : trimmed_scalar(node);
    return replace_all(text, no_break_stand_in, no_break_space);
}

size_t line_of(const YAML::Node& node)
{
    return line_of(node.Mark());
}

} // namespace ibr::config
