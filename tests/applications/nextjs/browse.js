// A visitor in Chromium, who follows a link and sends a form. Prints what went wrong on the way, if anything.
const { chromium } = require("playwright-core");

const [executablePath, address, release, headline] = process.argv.slice(2);

(async () => {
  const args = [`--host-resolver-rules=MAP app.example.com ${address}, MAP * ~NOTFOUND`, "--no-proxy-server"];
  const browser = await chromium.launch({ executablePath, args });
  const page = await browser.newPage();
  page.setDefaultTimeout(90000);
  let documents = 0;
  page.on("response", (response) => {
    documents += response.request().resourceType() === "document";
    if (response.status() >= 400 && !response.url().endsWith("favicon.ico")) {
      console.log(response.status(), response.url());
    }
  });
  await page.goto("http://app.example.com:8080/");
  await page.getByText(`script ${release}`).waitFor();
  await page.getByRole("link", { name: "News" }).click();
  await page.locator("input[name=headline]").fill(headline);
  await page.getByRole("button", { name: "Publish" }).click();
  await page.getByRole("heading", { name: headline }).waitFor();
  if (documents !== 1) {
    console.log(`${documents} documents were loaded`);
  }
  await browser.close();
})();
