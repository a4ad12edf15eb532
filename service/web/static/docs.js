const api = document.querySelector("#api");
document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);
SwaggerUIBundle({ domNode: api, url: api.dataset.url, deepLinking: true, validatorUrl: null });
