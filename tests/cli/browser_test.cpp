// Opens reports in headless Chromium, works their controls, and reads what they then show.
#include "tests/cli/commands.hpp"

namespace pdeid::test {
namespace {

/// Goes in front of the page's own scripts, so as to see their errors.
const std::string user = R"js(<script>
const seen = { errors: [], frames: [] };
addEventListener("error", (event) => seen.errors.push(event.message));
addEventListener("securitypolicyviolation", (event) => seen.errors.push(event.blockedURI));
addEventListener("load", () => {
  const [menu, slider, main] = ["#experiment", "#time", "main"].map((query) => document.querySelector(query));
  for (let m = 0; m < menu.length; m++) {
    menu.selectedIndex = m;
    menu.dispatchEvent(new Event("change"));
    for (const value of [0, slider.max]) {
      slider.value = value;
      slider.dispatchEvent(new Event("input"));
      if (/NaN|undefined|Infinity/.test(main.innerHTML.replace(/"data:[^"]*"/g, ""))) seen.errors.push("not a number");
      const drawn = (query) => [...main.querySelectorAll(query)].filter((node) => node.getBoundingClientRect().width > 100);
      seen.frames.push({ text: main.innerText, maps: drawn("image").length, laws: drawn("#law polyline").length,
                         panels: drawn("#law .panels > svg").length });
    }
  }
  seen.overflows = document.documentElement.scrollWidth > innerWidth;
  document.body.textContent = JSON.stringify(seen);
});
</script>)js";

class Browser : public Commands {
 protected:
  /// The page at the first and the last time of each experiment.
  json fit_and_look(const std::string& problem = "problem.toml") {
    EXPECT_THAT(run("fit '" + problem + "' --out out"), testing::AnyOf(0, 3)) << output;
    write("page.html", io::replace_all(text("out/report.html"), "<title>", user + "<title>"));
    // Chromium's sandbox cannot start as root or in most containers, and the page is our own.
    EXPECT_EQ(
        finish(start_script("chromium --headless --no-sandbox --disable-gpu --disable-background-networking "
                            "--user-data-dir=profile --dump-dom \"file://$PWD/page.html\" >dom.html")),
        0)
        << output;
    const std::string dom = text("dom.html");
    const auto begin = dom.find("<body>") + 6;
    const json seen = json::parse(dom.substr(begin, dom.find("</body>") - begin));
    EXPECT_EQ(seen["errors"], json::array());
    EXPECT_EQ(seen["overflows"], false);
    return seen["frames"];
  }
};

TEST_F(Browser, ShowsTheVerdictTheFormulaAndEachTime) {
  make_problem();
  std::filesystem::rename(folder / "problem.toml", folder / "<i>mine.toml");
  const json frames = fit_and_look("<i>mine.toml");
  ASSERT_EQ(frames.size(), 2);
  for (const char* part : {"&lt;i&gt;mine.toml", "The model explains the data", "f(u) = ", "t = 0\n"})
    EXPECT_THAT(frames[0]["text"].get<std::string>(), HasSubstr(part));
  EXPECT_THAT(frames[1]["text"].get<std::string>(), HasSubstr("t = 1\n"));
  EXPECT_EQ(frames[0]["maps"], 4);
  EXPECT_EQ(frames[0]["laws"], 2);
}

TEST_F(Browser, ShowsEachObservationAndTheLawOfEachAlpha) {
  make_experiments(
      "[grid]\nt = { first = 0, last = 1, size = 9 }\nx = { first = 0, last = 1, size = 16 }\n"
      "y = { first = 0, last = 0.5, size = 8 }\nboundary = 'neumann'\n",
      {"axes = 'txy'\nalpha = 2\nobserve = { blur = 0.03, pixel = 2 }",
       "axes = 'ts'\nalpha = 3\nobserve = { sensors = [[0.4, 0.2]] }",
       "axes = 'ts'\nalpha = 4\nobserve = { trace = 'all' }",
       "axes = 'txy'\nalpha = 3.5\nobserve = { subdomain = { x = [0.2, 0.6] } }\nt = 1\nstart = 0"},
      "alpha*u*(1 - u)");
  write("problem.toml", text("problem.toml") + "[solver]\nmax_iterations = 3\n");
  const json frames = fit_and_look();
  ASSERT_EQ(frames.size(), 8);
  for (const json& frame : frames) EXPECT_EQ(frame["maps"], 6);
  EXPECT_EQ(frames[0]["laws"], 4);
  for (const char* part : {"α = 3.5", "sensor 0", "Fitted state"})
    EXPECT_THAT(frames[2]["text"].get<std::string>(), HasSubstr(part));
}

TEST_F(Browser, ShowsAJointLawAndEachSpecies) {
  make_system("diffusion_field = 'unknown'");
  const std::string problem =
      io::replace_all(text("problem.toml"), "[model]", "domain = 'abs(x - 0.5) > 0.03'\n[model]") +
      "sum = { v = { u = 0.001, v = 1 } }\n[solver]\ntolerance = 1e9\nnetwork = [16]\n";
  write("problem.toml", problem);
  const json frames = fit_and_look();
  ASSERT_EQ(frames.size(), 4);
  EXPECT_EQ(frames[0]["panels"], 4);
  EXPECT_EQ(frames[0]["maps"], 4);
  EXPECT_EQ(frames[2]["maps"], 6);
  for (const char* part :
       {"f(u, v)", "Diffusion of v", "Width of the 95% band of f of v", "0.001 u + v", "Diffusion field b"})
    EXPECT_THAT(frames[2]["text"].get<std::string>(), HasSubstr(part));
  write("problem.toml",
        io::replace_all(problem, "domain = 'abs(x - 0.5) > 0.03'\n[model]", "[model]\ngradient = 'square'"));
  EXPECT_EQ(fit_and_look()[0]["panels"], 8);
}

}  // namespace
}  // namespace pdeid::test
